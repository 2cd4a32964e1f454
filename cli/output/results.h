#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analysis/export/export.h"
#include "answers/json/values.h"

namespace corescope {

/// To the file, or to standard output if there is none or it is "-". Throws if not all of it arrives.
void write_result(std::string_view bytes, const std::optional<std::string>& path = {});

/// Has `write` fill the file, with its progress on the terminal, and prints the remarks of its answer.
void write_with_progress(const std::string& path, bool is_binary, mode_t mode,
                         const std::function<Answer(OutputFile&, const WalkProgress&)>& write);

/// The lines that end a text which is written to a file, and so parted from the warnings. Otherwise empty.
std::string notes_for_file(std::span<const std::string> notes, const std::optional<std::string>& path);

/// The answer's choice, notes and caveats, on standard error.
void print_remarks(const Answer& answer);

}  // namespace corescope
