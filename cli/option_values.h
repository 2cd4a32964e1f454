#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/model/ids.h"
#include "formats/model/time.h"

// Each reads the value of one flag, if it was given, or throws a `UsageError` that shows the right form.

namespace corescope {

using OptionText = std::optional<std::string>;

std::optional<double> number_option(std::string_view flag, const OptionText& text, double lowest,
                                    double highest);
std::optional<Nanos> duration_option(std::string_view flag, const OptionText& text, Nanos shortest);
std::optional<uint64_t> size_option(std::string_view flag, const OptionText& text, uint64_t smallest);
std::string folder_option(std::string_view flag, const OptionText& text);
/// `extensions` is an RE2 of those that promise another format than the command writes.
void refuse_extensions(const OptionText& path, const std::string& extensions, std::string_view instead);
std::vector<CpuId> cpu_list_option(std::string_view flag, const OptionText& text);
std::optional<std::string> choice_option(std::string_view flag, const OptionText& text,
                                         const std::vector<std::string_view>& choices);

/// "text", "folded", "svg" or "json": from --format, --json or the extension of -o.
std::string output_format(const OptionText& text, bool json, const OptionText& output);

}  // namespace corescope
