#include "symbolizer/code/language_frames.h"

#include "formats/model/languages.h"
#include "formats/text/scanning.h"
#include "symbolizer/frame_capture.h"

namespace corescope {

FrameId intern_runtime_frame(const RuntimeFrame& frame, OpenDictionary& names) {
  const SourceFunction& function = *frame.function;
  if (std::exchange(function.dictionary_number, names.number) != names.number) {
    function.id = names.builder.intern_function(
        names.builder.intern_module({function.kind, function.file, ""}), function.first_line, function.name);
  } else if (function.last_place == frame.place) {
    return function.last_frame;
  }
  function.last_place = frame.place;
  return function.last_frame = names.builder.intern_frame(function.id, frame.place);
}

void LanguageFrames::have_code_sent_again() {
  if (FrameCapture* capture = machine_.frame_capture()) capture->send_code_again();
  next_request_ = machine_.now() + 5s;
}

void LanguageFrames::remember(const CapturedCodeRecord& record) {
  constexpr size_t kBytesPerEntry = 96;
  const size_t bytes = record.bytes.size() + kBytesPerEntry;
  if (current_.by_id.contains(record.id)) return;
  const std::shared_ptr<MemoryShare> share = current_.claim.share();
  if (current_.claim.bytes() + bytes > share->limit() / 4) {
    earlier_ = std::exchange(current_, {MemoryClaim(share)});
    have_code_sent_again();
  }
  current_.claim.resize(current_.claim.bytes() + bytes);
  current_.by_id[record.id] = record.bytes;
}

void LanguageFrames::follow_dictionary() {
  // Code that is made at run time can have any number of ids for the same few frames.
  constexpr size_t kMostCapturedFrames = 100'000;
  const bool is_new = std::exchange(dictionary_number_, names_.number) != names_.number;
  if (is_new || captured_frames_.size() > kMostCapturedFrames)
    captured_frames_ = decltype(captured_frames_)();
  if (!is_new) return;
  sorts_ = decltype(sorts_)();
  plumbing_ = decltype(plumbing_)();
}

LanguageFrames::FrameSort& LanguageFrames::new_sort_of(FrameId id, const ProcessRuntimes& own) {
  const Dictionary& dictionary = names_.builder.dictionary();
  if (index_of(id) >= sorts_.size()) sorts_.resize(dictionary.frames.size());
  FrameSort& sort = sorts_[index_of(id)];
  const FunctionId function_id = dictionary.frames[index_of(id)].function;
  const Function& function = dictionary.functions[index_of(function_id)];
  const Module& module = dictionary.module_of(function);
  sort.is_sorted = true;
  sort.is_of_language = language_of(module.kind) != nullptr;
  const auto attached = std::ranges::find(own.all, module.path, &ProcessRuntimes::Attached::path);
  if (module.kind != ModuleKind::elf || attached == own.all.end()) return sort;
  sort.is_nameless = function.name.empty();
  const auto [known, is_new] = plumbing_.try_emplace(function_id);
  if (is_new) known->second = attached->runtime->plumbing_of(function.name);
  sort.plumbing = known->second;
  return sort;
}

FrameId LanguageFrames::folded_copy_of(FrameId id) {
  DictionaryBuilder& builder = names_.builder;
  const Frame frame = builder.dictionary().frames[index_of(id)];
  const Function function = builder.dictionary().functions[index_of(frame.function)];
  Module module = builder.dictionary().module_of(function);
  module.kind = ModuleKind::interpreter;
  return builder.add_frame(
      builder.intern_function(builder.intern_module(module), function.start, function.name), frame.address);
}

FrameId LanguageFrames::frame_of(const CapturedFrame& captured, const Runtime& runtime) {
  const std::pair key(captured.code, captured.instruction);
  if (const auto known = captured_frames_.find(key); known != captured_frames_.end()) return known->second;
  std::string_view code;
  for (const CapturedCode* table : {&earlier_, &current_}) {
    if (const auto found = table->by_id.find(captured.code); found != table->by_id.end())
      code = found->second;
  }
  const auto place = runtime.describe(code, captured.instruction);
  const FrameId id = place ? intern_runtime_frame({&place->first, place->second}, names_) : kUnnamedFrame;
  if (!code.empty()) captured_frames_[key] = id;
  if (code.empty() && captured.code != 0 && machine_.now() >= next_request_) have_code_sent_again();
  return id;
}

bool LanguageFrames::add_captured(const ProcessRuntimes& own, std::string_view captured,
                                  std::span<const uint64_t> stack_pointers, FrameList& frames, size_t first) {
  follow_dictionary();
  const Runtime& runtime = *own.captured.value().runtime;
  native_ids_.assign(frames.begin() + static_cast<ptrdiff_t>(first), frames.end());
  native_.clear();
  for (size_t place = 0; place < native_ids_.size() && place < stack_pointers.size(); ++place) {
    const FrameSort& sort = sort_of(native_ids_[place], own);
    native_.push_back({stack_pointers[place], sort.plumbing, sort.is_nameless});
  }
  placed_.clear();
  const bool is_whole = runtime.place_frames(captured, native_, placed_);
  for (const CapturedFrame& frame : placed_) captured_frames_.prefetch({frame.code, frame.instruction});

  frames.resize(first);
  size_t next = 0;
  for (const CapturedFrame& frame : placed_) {
    for (; next < native_ids_.size() && next < frame.runner; ++next) frames.push_back(native_ids_[next]);
    if (const FrameId id = frame_of(frame, runtime); id != kUnnamedFrame) frames.push_back(id);
  }
  // Where the language's outer frames are missing, the native ones around them would mislead.
  if (is_whole)
    frames.insert(frames.end(), native_ids_.begin() + static_cast<ptrdiff_t>(next), native_ids_.end());
  return is_whole;
}

void LanguageFrames::mark_plumbing(const ProcessRuntimes& own, std::span<FrameId> user_frames) {
  follow_dictionary();
  const auto innermost =
      std::ranges::find_if(user_frames, [&](FrameId id) { return sort_of(id, own).is_of_language; });
  if (innermost == user_frames.end()) return;
  for (auto frame = user_frames.begin(); frame != user_frames.end(); ++frame) {
    FrameSort& sort = sort_of(*frame, own);
    if (sort.plumbing < (frame < innermost ? Plumbing::calling : Plumbing::work)) continue;
    if (sort.folded == kUnnamedFrame) sort.folded = folded_copy_of(*frame);
    *frame = sort.folded;
  }
}

}  // namespace corescope
