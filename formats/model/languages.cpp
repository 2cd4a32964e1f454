#include "formats/model/languages.h"

namespace corescope {

Dictionary with_language_lines(Dictionary dictionary) {
  const auto is_source = [](const Module& module) {
    return language_of(module.kind) != nullptr && !module.path.empty();
  };
  if (std::ranges::none_of(dictionary.modules, is_source)) return dictionary;
  if (dictionary.source_files.empty()) dictionary.source_files.emplace_back();
  std::vector<uint32_t> files;
  files.reserve(dictionary.modules.size());
  for (const Module& module : dictionary.modules) {
    files.push_back(is_source(module) ? static_cast<uint32_t>(dictionary.source_files.size()) : 0);
    if (is_source(module)) dictionary.source_files.push_back(module.path);
  }
  dictionary.lines.resize(dictionary.frames.size());
  for (size_t id = 0; id < dictionary.frames.size(); ++id) {
    const Frame& frame = dictionary.frames[id];
    if (const uint32_t file = files[index_of(dictionary.functions[index_of(frame.function)].module)])
      dictionary.lines[id] = {file, static_cast<uint32_t>(frame.address)};
  }
  return dictionary;
}

Dictionary without_interpreter_frames(Dictionary dictionary) {
  if (std::ranges::count(dictionary.modules, ModuleKind::interpreter, &Module::kind) == 0) return dictionary;
  std::vector<bool> is_folded;
  is_folded.reserve(dictionary.frames.size());
  for (const Frame& frame : dictionary.frames) {
    const Function& function = dictionary.functions[index_of(frame.function)];
    is_folded.push_back(dictionary.module_of(function).kind == ModuleKind::interpreter);
  }
  // A node comes after its parent, whose own parent is then already one that stays.
  const auto shown = [&](NodeId node) {
    const bool stays = is_root(node) || !is_folded[index_of(dictionary.frame[index_of(node)])];
    return stays ? node : dictionary.parent[index_of(node)];
  };
  for (NodeId& parent : dictionary.parent) parent = shown(parent);
  for (NodeId& leaf : dictionary.leaf) leaf = shown(leaf);
  return dictionary;
}

}  // namespace corescope
