#include "analysis/sources/symbolize.h"

#include <absl/container/flat_hash_map.h>

#include "formats/bytes/output_file.h"
#include "formats/segment/lines_section.h"
#include "formats/segment/segment_name.h"
#include "symbolizer/offline/line_table.h"

namespace corescope {
namespace {

using FileNumbers = absl::flat_hash_map<std::string, uint32_t>;

/// Adds the files that are new to both `files` and `lines`.
std::vector<InlineStep> steps_of(const std::vector<SourcePlace>& places, const Function& function,
                                 FileNumbers& files, SourceLines& lines) {
  std::vector<InlineStep> steps;
  for (const SourcePlace& place : places) {
    const auto [file, added] = files.try_emplace(place.file, lines.files.size());
    if (added) lines.files.push_back(place.file);
    steps.push_back(
        {steps.empty() && !function.name.empty() ? "" : place.function, {file->second, place.line}});
  }
  return steps;
}

class LineFinder {
 public:
  LineFinder(const std::string& symfs, std::string server) : search_{symfs}, server_(std::move(server)) {}

  void add_lines(const Dictionary& dictionary, SourceLines& lines, SymbolizeResult& result) {
    FileNumbers files;
    for (const std::string& file : lines.files) files.emplace(file, files.size());
    // Only the tables that one segment uses stay open for the next.
    Tables earlier = std::exchange(tables_, {});
    for (size_t id = 0; id < dictionary.frames.size(); ++id) {
      const Frame& frame = dictionary.frames[id];
      const Function& function = dictionary.functions[index_of(frame.function)];
      const Module& module = dictionary.module_of(function);
      const bool is_file = module.kind == ModuleKind::elf || module.kind == ModuleKind::interpreter ||
                           module.kind == ModuleKind::unread;
      if (!is_file || !module.path.starts_with('/')) continue;
      LineTable* table = table_of(module, earlier);
      std::vector<InlineStep> steps;
      if (table != nullptr) steps = steps_of(table->places_at(frame.address), function, files, lines);
      std::vector<InlineStep>& kept = lines.frames[id_at<FrameId>(id)];
      if (!steps.empty() && (kept.empty() || steps.back().place.file != 0)) kept = std::move(steps);

      const bool has_line = !kept.empty() && kept.back().place.file != 0;
      const bool has_name = !kept.empty() && !kept.front().function.empty();
      ++result.frames;
      result.with_lines += has_line ? 1 : 0;
      result.newly_named += has_name ? 1 : 0;
      if (!has_line && (table == nullptr || !table->has_lines()))
        result.files_without_lines.insert(module.path);
      if (!has_line && !has_name) lines.frames.erase(id_at<FrameId>(id));
    }
  }

 private:
  using Tables =
      absl::flat_hash_map<std::tuple<ModuleKind, std::string, std::string>, std::unique_ptr<LineTable>>;

  LineTable* table_of(const Module& module, Tables& earlier) {
    const auto [entry, added] = tables_.try_emplace({module.kind, module.path, module.build_id});
    if (added) {
      const auto known = earlier.find(entry->first);
      entry->second =
          known != earlier.end() ? std::move(known->second) : LineTable::find(module, search_, server_);
    }
    return entry->second.get();
  }

  FileSearch search_;
  std::string server_;
  Tables tables_;
};

}  // namespace

SymbolizeResult symbolize(const Inquiry& inquiry, const std::string& symfs, const std::string& server,
                          const std::function<void(size_t)>& progress) {
  const Recording& recording = inquiry.recording;
  if (recording.is_imported())
    throw Refusal(Remedy::import_first, "{} has no segments to write beside", recording.path());
  SymbolizeResult result;
  LineFinder finder(symfs, server);
  size_t done = 0;
  for (const Segment& segment : recording.segments()) {
    const DamageSink report = inquiry.damage_sink(segment);
    SourceLines lines = segment.reader.read_lines(report);
    finder.add_lines(segment.reader.read_dictionary(segment.reader.span().end, report), lines, result);
    if (!lines.frames.empty())
      write_beside(segment.reader.path(), kLinesExtension, encode_lines_file(lines, segment.header()));
    progress(++done);
  }
  return result;
}

}  // namespace corescope
