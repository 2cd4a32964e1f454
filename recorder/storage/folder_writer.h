#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>
#include <thread>

#include "formats/bytes/file.h"
#include "formats/error.h"
#include "recorder/storage/retention.h"
#include "recorder/storage/segment_store.h"

namespace corescope {

/// With blocks of a second, this bounds what a power cut loses.
inline constexpr Nanos kSyncInterval = 5s;

/// Appends to the segment files of one folder, on a thread of its own: nobody else waits for the disk.
/// While the disk is full or stalled, bytes are held in memory, and the write is tried again.
class FolderWriter final : public SegmentStore {
 public:
  static constexpr size_t kDefaultBufferBytes = size_t{16} << 20;

  /// Creates and locks the folder. Throws if it cannot be written, or another recorder has it.
  /// `finished` gets the sequence number of the newest segment that will grow no more: now, where it is 0 in
  /// a new folder, and after each segment.
  FolderWriter(std::string folder, RetentionPolicy policy, WarningSink warn,
               size_t buffer_bytes = kDefaultBufferBytes, std::function<void(uint64_t)> finished = {});
  ~FolderWriter() override { finish(); }

  uint64_t take_sequence() override { return next_sequence_++; }
  void append(std::string name, std::string bytes, bool is_last) override;
  bool has_room() const override { return pending_bytes_ < buffer_bytes_; }
  bool take_segment_lost() override { return segment_lost_.exchange(false); }
  /// Writes what it can and stops. Returns the bytes that never reached the disk.
  uint64_t finish();

 private:
  struct Piece {
    std::string name;
    std::string bytes;
    bool is_last = false;
  };

  void run();
  /// Empty on success, otherwise what went wrong.
  std::string write(const Piece& piece, bool is_final_attempt);
  void sync(const Piece& piece);

  std::string folder_;
  WarningSink warn_;
  size_t buffer_bytes_;
  std::function<void(uint64_t)> finished_;
  File lock_;
  Retention retention_;
  uint64_t next_sequence_;

  // The writing thread's own.
  File segment_;
  uint64_t segment_size_ = 0;
  MonoTime synced_at_;
  bool folder_synced_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Piece> pending_;
  bool stopping_ = false;
  std::atomic<size_t> pending_bytes_ = 0;
  std::atomic<bool> segment_lost_ = false;
  std::thread thread_;
};

}  // namespace corescope
