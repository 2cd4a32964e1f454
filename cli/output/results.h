#pragma once

#include <nlohmann/json_fwd.hpp>

#include <optional>
#include <string>
#include <string_view>

#include "analysis/recording/recording.h"
#include "analysis/views/caveats.h"
#include "formats/model/time.h"

namespace corescope {

using Json = nlohmann::ordered_json;

/// To the file, or to standard output if there is none or it is "-". Throws if not all of it arrives.
void write_result(std::string_view bytes, const std::optional<std::string>& path = {});

/// The lines that end a text which is written to a file, and so parted from the warnings. Otherwise empty.
std::string notes_for_file(std::span<const std::string> notes, const std::optional<std::string>& path);

/// ASCII only, so that no terminal acts on it. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& value);

/// The same on one line, with no line end.
std::string json_line(const Json& value);

/// To the microsecond, which a double still holds.
double unix_seconds(WallTime time);

/// "start" and "end", which are null if the recording has no times.
Json span_json(WallInterval span, const Recording& recording);
/// "has_loss" and "degraded", which every answer about a selection has.
Json caveats_json(const Caveats& caveats);
/// Null for the unknown one.
Json cpu_json(CpuId cpu);
Json pid_json(Pid pid);
/// Null for an empty one.
Json text_or_null(const std::string& text);

}  // namespace corescope
