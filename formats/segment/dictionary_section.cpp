#include "formats/segment/dictionary_section.h"

#include <span>

#include "formats/segment/fields.h"
#include "formats/segment/framing.h"

namespace corescope {
namespace {

constexpr int kDictionaryLevel = 3;
constexpr int kDictionaryWindowLog = 21;

/// Each flush gets entropy tables of its own, which repays their size only for a part this large.
constexpr size_t kOwnTablesBytes = 400;

/// Bounds a reader's memory, whatever a file claims. Writers rotate long before.
constexpr size_t kMaxNodes = size_t{1} << 27;

template <class Item>
std::span<const Item> added_since(const std::vector<Item>& table, size_t written) {
  return std::span(table).subspan(written);
}

/// Entries are mostly first used in the order of their table, so 0 stands for the next unused one.
void write_reference(ByteWriter& out, size_t index, size_t& next_unused) {
  out.varint(index == next_unused ? 0 : index + 1);
  next_unused = std::max(next_unused, index + 1);
}

size_t read_reference(ByteReader& in, size_t table_size, size_t& next_unused) {
  const uint64_t code = in.varint();
  const size_t index = code == 0 ? next_unused : code - 1;
  if (index >= table_size) ByteReader::fail("a reference leaves its table");
  next_unused = std::max(next_unused, index + 1);
  return index;
}

/// Reads modules, cgroups and threads, and returns the names of the functions that follow.
std::vector<std::string_view> read_text(ByteReader& in, Dictionary& dictionary) {
  for (size_t left = in.count(); left > 0; --left) {
    Module module;
    const uint64_t kind = in.varint();
    module.kind = kind <= index_of(kLastModuleKind) ? id_at<ModuleKind>(kind) : ModuleKind::other;
    module.path = in.string();
    module.build_id = in.string();
    dictionary.modules.push_back(std::move(module));
  }
  for (size_t left = in.count(); left > 0; --left) dictionary.cgroups.emplace_back(in.string());
  for (size_t left = in.count(); left > 0; --left) {
    Thread thread;
    const auto previous =
        static_cast<uint64_t>(dictionary.threads.empty() ? 0 : dictionary.threads.back().pid);
    thread.pid = static_cast<Pid>(previous + static_cast<uint64_t>(in.signed_varint()));
    thread.tid =
        static_cast<Pid>(static_cast<uint64_t>(thread.pid) + static_cast<uint64_t>(in.signed_varint()));
    thread.comm = in.string();
    thread.process = in.string();
    thread.cgroup = read_id<CgroupId>(in, dictionary.cgroups.size());
    dictionary.threads.push_back(std::move(thread));
  }
  std::vector<std::string_view> names(in.count());
  for (std::string_view& name : names) name = in.string();
  return names;
}

}  // namespace

DictionaryEncoder::DictionaryEncoder() : compressor_(kDictionaryLevel, kDictionaryWindowLog) {}

std::string DictionaryEncoder::encode_additions(const Dictionary& dictionary) {
  const Written now{dictionary.modules.size(), dictionary.functions.size(), dictionary.frames.size(),
                    dictionary.parent.size(),  dictionary.leaf.size(),      dictionary.cgroups.size(),
                    dictionary.threads.size()};
  if (now == written_) return {};

  std::array<ByteWriter, 4> parts;
  write_text(dictionary, parts[0]);
  write_code(dictionary, parts[1]);
  write_stacks(dictionary, parts[2], parts[3]);
  written_ = now;

  ByteWriter number;
  number.varint(pieces_++);
  std::string section = number.take();
  std::string pending;
  for (const ByteWriter& part : parts) {
    pending += part.view();
    if (pending.size() < kOwnTablesBytes && &part != &parts.back()) continue;
    compressor_.append_piece(pending, section);
    pending.clear();
  }
  return section;
}

void DictionaryEncoder::write_text(const Dictionary& dictionary, ByteWriter& out) const {
  out.varint(dictionary.modules.size() - written_.modules);
  for (const Module& module : added_since(dictionary.modules, written_.modules)) {
    write_id(out, module.kind);
    out.string(module.path);
    out.string(module.build_id);
  }
  out.varint(dictionary.cgroups.size() - written_.cgroups);
  for (const std::string& path : added_since(dictionary.cgroups, written_.cgroups)) out.string(path);
  out.varint(dictionary.threads.size() - written_.threads);
  int64_t previous = written_.threads == 0 ? 0 : dictionary.threads[written_.threads - 1].pid;
  for (const Thread& thread : added_since(dictionary.threads, written_.threads)) {
    out.signed_varint(thread.pid - previous);
    out.signed_varint(int64_t{thread.tid} - thread.pid);
    out.string(thread.comm);
    out.string(thread.process);
    write_id(out, thread.cgroup);
    previous = thread.pid;
  }
  out.varint(dictionary.functions.size() - written_.functions);
  for (const Function& function : added_since(dictionary.functions, written_.functions))
    out.string(function.name);
}

void DictionaryEncoder::write_code(const Dictionary& dictionary, ByteWriter& out) {
  uint64_t previous = 0;
  for (const Function& function : added_since(dictionary.functions, written_.functions)) {
    write_id(out, function.module);
    out.signed_varint(static_cast<int64_t>(function.start - previous));
    previous = function.start;
  }
  out.varint(dictionary.frames.size() - written_.frames);
  for (const Frame& frame : added_since(dictionary.frames, written_.frames)) {
    write_reference(out, index_of(frame.function), next_function_);
    out.varint(frame.address - dictionary.functions[index_of(frame.function)].start);
  }
}

void DictionaryEncoder::write_stacks(const Dictionary& dictionary, ByteWriter& branches, ByteWriter& paths) {
  branches.varint(dictionary.leaf.size() - written_.stacks);
  size_t nodes = written_.nodes;
  for (const NodeId leaf : added_since(dictionary.leaf, written_.stacks)) {
    // The builder appends a stack's new nodes in one run that ends at its leaf.
    const size_t end = std::max(nodes, index_of(leaf) + 1);
    write_id(branches, end == nodes ? leaf : dictionary.parent[nodes]);
    branches.varint(end - nodes);
    for (; nodes < end; ++nodes) write_reference(paths, index_of(dictionary.frame[nodes]), next_frame_);
  }
}

void DictionaryDecoder::decode_additions(std::string_view section, Dictionary& dictionary) {
  ByteReader framed(section);
  if (framed.varint() != pieces_++) ByteReader::fail("an earlier part of the dictionary is missing");
  const std::string bytes = decompressor_.next_piece(framed.rest(), kMaxSectionBytes);
  ByteReader in(bytes);
  read_code(in, read_text(in, dictionary), dictionary);
  read_stacks(in, dictionary);
}

void DictionaryDecoder::read_code(ByteReader& in, const std::vector<std::string_view>& names,
                                  Dictionary& dictionary) {
  uint64_t start = 0;
  for (const std::string_view name : names) {
    const auto module = read_id<ModuleId>(in, dictionary.modules.size());
    start += static_cast<uint64_t>(in.signed_varint());
    dictionary.functions.push_back({module, start, std::string(name)});
  }
  for (size_t left = in.count(); left > 0; --left) {
    const size_t function = read_reference(in, dictionary.functions.size(), next_function_);
    dictionary.frames.push_back(
        {id_at<FunctionId>(function), dictionary.functions[function].start + in.varint()});
  }
}

void DictionaryDecoder::read_stacks(ByteReader& in, Dictionary& dictionary) {
  std::vector<std::pair<NodeId, size_t>> branches(in.count());
  size_t nodes = dictionary.parent.size();
  for (auto& [base, length] : branches) {
    base = read_id<NodeId>(in, nodes);
    length = in.varint_below(kMaxNodes - nodes);
    nodes += length;
  }
  for (auto [node, length] : branches) {
    for (; length > 0; --length) {
      dictionary.frame.push_back(id_at<FrameId>(read_reference(in, dictionary.frames.size(), next_frame_)));
      dictionary.parent.push_back(node);
      node = id_at<NodeId>(dictionary.parent.size() - 1);
    }
    dictionary.leaf.push_back(node);
  }
}

}  // namespace corescope
