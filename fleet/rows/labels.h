// A label is the text "KEY=VALUE". Lists of them are ascending.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "formats/model/segment_header.h"

namespace corescope {

/// The file in a recording's folder that gives labels to all its segments, one on each line.
inline constexpr std::string_view kLabelsFile = "labels";
/// The key of a segment's fact that holds a label starts with this.
inline constexpr std::string_view kLabelFact = "label ";

/// The facts of a host that are labels of its segments too.
inline constexpr std::array<std::string_view, 3> kBuiltInLabels = {"architecture", "cpu_model", "kernel"};

/// Without spaces around its parts. Throws `UsageError`, which names `source`.
std::string parse_label(std::string_view text, std::string_view source);
/// Also throws if two of them give one key different values.
std::vector<std::string> parse_labels(std::span<const std::string> texts, std::string_view source);
std::string_view key_of_label(std::string_view label);
std::string_view value_of_label(std::string_view label);

/// Adds those whose keys it lacks.
void add_labels(std::vector<std::string>& labels, std::span<const std::string> more);

/// Those that it was recorded with, and the built-in ones.
std::vector<std::string> labels_of(const SegmentHeader& header);
/// Throws if the file cannot be understood.
std::vector<std::string> labels_in_folder(const std::string& folder);

/// The labels that a segment must have, and may not have.
struct LabelChoice {
  /// It needs one of each list. The labels of a list have one key.
  std::vector<std::vector<std::string>> wanted;
  std::vector<std::string> unwanted;

  /// Of labels that have one key, any will do.
  static LabelChoice of(std::span<const std::string> labels);
  bool allows(std::span<const std::string> labels) const;
  bool empty() const { return wanted.empty() && unwanted.empty(); }
  bool operator==(const LabelChoice&) const = default;
};

}  // namespace corescope
