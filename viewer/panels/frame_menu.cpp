#include "viewer/panels/frame_menu.h"

#include "formats/text/printable.h"
#include "formats/text/scanning.h"
#include "viewer/model/filter_parts.h"
#include "viewer/panels/controls.h"

namespace corescope {

void add_thread_items(Document& document, const NamedThread& thread) {
  if (thread.tid > 0 && ImGui::MenuItem("Keep only this thread")) {
    document.keep_threads_as_filter();
    document.filter = without_choice_of_threads(document.filter);
    document.filter.tids = {thread.tid};
  }
  if (!named_menu_item("Hide the process", thread.process)) return;
  if (thread.pid > 0) {
    document.filter.hidden_pids.push_back(thread.pid);
  } else {
    document.filter.hidden_comms.push_back(thread.comm);
  }
}

void add_frame_items(Document& document, const ClickedFrame& frame, const std::function<void()>& select) {
  const FlameName& name = frame.stack.back();
  ViewOptions& options = document.options;
  Query& filter = document.filter;
  const bool is_code = name.role > FrameRole::thread;
  if (ImGui::MenuItem("Copy the stack")) {
    std::string stack;
    for (const FlameName& caller : frame.stack) stack += caller.text + "\n";
    ImGui::SetClipboardText(stack.c_str());
  }
  if (ImGui::MenuItem("Copy the name")) ImGui::SetClipboardText(name.text.c_str());
  ImGui::Separator();
  if (is_code) {
    if (ImGui::MenuItem("Show when and where it ran")) options.pattern = exact_pattern(name.text);
    for (const auto& [label, part] : {std::pair{"Show its callers and callees", FunctionPart::sandwich},
                                      {"Show its source", FunctionPart::source}}) {
      if (!ImGui::MenuItem(label)) continue;
      select();
      document.show_function(name.text, part);
    }
    ImGui::Separator();
    if (ImGui::MenuItem("Keep only stacks with it")) filter.match = exact_pattern(name.text);
    if (ImGui::MenuItem("Hide stacks with it"))
      filter.hide += (filter.hide.empty() ? "" : "|") + exact_pattern(name.text);
    if (const std::string library(base_name(name.module));
        !library.empty() && named_menu_item("Fold the frames of", library))
      toggle_item(options.folding.libraries, library);
  }
  if (frame.thread) {
    add_thread_items(document, *frame.thread);
  } else if (name.role == FrameRole::thread &&
             (!options.folding.pools || name.text.find('*') == std::string::npos)) {
    if (ImGui::MenuItem("Keep only the threads of this name")) filter.comms = {name.text};
    if (ImGui::MenuItem("Hide the threads of this name")) filter.hidden_comms.push_back(name.text);
  }
  ImGui::Separator();
  ImGui::MenuItem("Show the interpreter's frames", nullptr, &filter.shows_interpreter);
}

ClickedFrame clicked_node(const FlameTree& tree, uint32_t node) {
  ClickedFrame frame;
  // The root of a sandwich is a function.
  if (node == 0 || tree.name_of(0).role != FrameRole::note) frame.stack.push_back(tree.name_of(0));
  for (const uint32_t step : tree.path_to(node)) frame.stack.push_back(tree.name_of(step));
  return frame;
}

}  // namespace corescope
