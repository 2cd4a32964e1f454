#include "symbolizer/runtimes/process_memory.h"

#include <cstring>

namespace corescope {
namespace {

constexpr size_t kPageBytes = 4096;
constexpr uint64_t kEndOfUserMemory = uint64_t{1} << 56;

}  // namespace

bool ProcessMemory::note_failure(uint64_t address) {
  if (familiar != nullptr && familiar->contains(address / kRegionBytes)) ++vanished;
  return false;
}

bool ProcessMemory::fetch(uint64_t address, std::span<char> bytes) {
  // In pages, each of which takes a microsecond or two.
  constexpr size_t kMostSpent = 200'000;
  if (is_closed()) return false;
  spent_ += 1 + (bytes.size() / kPageBytes);
  const MemoryAccess access = spent_ > kMostSpent ? MemoryAccess::process_gone : source_(address, bytes);
  if (access > MemoryAccess::unmapped) closed_by_ = access;
  if (access == MemoryAccess::read && familiar != nullptr) familiar->insert(address / kRegionBytes);
  return access == MemoryAccess::read;
}

const ProcessMemory::Block* ProcessMemory::block_at(uint64_t start) {
  constexpr size_t kMostBlocks = 2048;
  if (const auto known = known_.find(start); known != known_.end()) return known->second;
  if (known_.size() == kMostBlocks) {
    known_.clear();
    blocks_.release();
  }
  Block& block = *new (blocks_.allocate(sizeof(Block))) Block;
  return known_[start] = fetch(start, block) ? &block : nullptr;
}

bool ProcessMemory::read(uint64_t address, std::span<char> bytes) {
  if (address < kPageBytes || address >= kEndOfUserMemory) return false;
  if (is_recall()) closed_by_ = MemoryAccess::process_gone;
  if (is_closed()) return false;
  if (bytes.size() > kBlockBytes) return fetch(address, bytes) || note_failure(address);
  while (!bytes.empty()) {
    const size_t offset = address % kBlockBytes;
    const Block* block = block_at(address - offset);
    if (block == nullptr) return note_failure(address);
    const size_t count = std::min(bytes.size(), kBlockBytes - offset);
    std::memcpy(bytes.data(), block->data() + offset, count);
    bytes = bytes.subspan(count);
    address += count;
  }
  return true;
}

std::string ProcessMemory::bytes(uint64_t address, uint64_t count) {
  std::string result(count <= kMostBytes ? count : 0, '\0');
  if (!read(address, result)) result.clear();
  return result;
}

std::string ProcessMemory::text(uint64_t address, size_t longest) {
  for (std::string result; result.size() <= longest;) {
    const uint64_t next = address + result.size();
    const std::string piece = bytes(next, kBlockBytes - (next % kBlockBytes));
    if (piece.empty()) break;
    result += piece;
    if (const size_t end = result.find('\0'); end <= longest) return result.substr(0, end);
  }
  return {};
}

}  // namespace corescope
