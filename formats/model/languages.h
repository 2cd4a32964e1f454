#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "formats/model/dictionary.h"
#include "formats/model/flame_tree.h"

namespace corescope {

/// A language whose frames are places in source files, and not addresses.
struct Language {
  ModuleKind kind;
  FrameRole role;
  std::string_view key;  ///< In JSON.
  std::string_view title;
  /// Its names hold their class and package, and so need no file to tell them apart.
  bool has_full_names;
};

inline constexpr auto kLanguages = std::to_array<Language>({
    {ModuleKind::python, FrameRole::python, "python", "Python", false},
    {ModuleKind::java, FrameRole::java, "java", "Java", true},
    {ModuleKind::javascript, FrameRole::javascript, "javascript", "JavaScript", false},
});

/// Both are null for native code.
constexpr const Language* language_of(ModuleKind kind) {
  const auto* const found = std::ranges::find(kLanguages, kind, &Language::kind);
  return found == kLanguages.end() ? nullptr : found;
}
constexpr const Language* language_of(FrameRole role) {
  const auto* const found = std::ranges::find(kLanguages, role, &Language::role);
  return found == kLanguages.end() ? nullptr : found;
}

/// Gives each frame of a language its file and line.
Dictionary with_language_lines(Dictionary dictionary);

/// Leads every stack past the frames that only carry out another language. Stacks keep their ids.
Dictionary without_interpreter_frames(Dictionary dictionary);

}  // namespace corescope
