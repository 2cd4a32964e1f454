#include "recorder/storage/folder_writer.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "formats/segment/segment_name.h"
#include "formats/text/printable.h"

namespace corescope {
namespace {

constexpr Nanos kRetryInterval = 500ms;

/// A shipper takes the lock for an instant, to see whether a recorder runs.
bool is_held_by_another(const File& folder) {
  const MonoTime deadline = std::chrono::steady_clock::now() + 200ms;
  while (::flock(folder.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (std::chrono::steady_clock::now() >= deadline) return true;
    std::this_thread::sleep_for(10ms);
  }
  return false;
}

/// The lock is on the folder itself, and ends with the process, however that ends.
File create_and_lock(const std::string& folder) {
  const auto refuse = [&](int code) {
    return Error("cannot record into {}: {}; give -o a folder that you may write to", printable(folder),
                 errno_text(code));
  };
  std::filesystem::path path = std::filesystem::path(folder).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  std::error_code ignored;
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path(), ignored);
  if (::mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) throw refuse(errno);
  File lock = File::open(folder, O_RDONLY | O_DIRECTORY);
  if (!lock) throw refuse(errno);
  if (is_held_by_another(lock)) {
    throw Error("another recorder is writing to {}; stop it, or give -o another folder", printable(folder));
  }
  std::string probe = folder + "/.probe-XXXXXX";
  if (const File created(::mkstemp(probe.data())); created) {
    ::unlink(probe.c_str());
  } else if (errno != ENOSPC && errno != EDQUOT) {
    throw refuse(errno);
  }
  return lock;
}

}  // namespace

FolderWriter::FolderWriter(std::string folder, RetentionPolicy policy, WarningSink warn, size_t buffer_bytes,
                           std::function<void(uint64_t)> finished)
    : folder_(std::move(folder)),
      warn_(std::move(warn)),
      buffer_bytes_(buffer_bytes),
      finished_(std::move(finished)),
      lock_(create_and_lock(folder_)),
      retention_(folder_, policy, disk_space_at, warn_),
      next_sequence_(retention_.next_sequence()),
      thread_([this] { run(); }) {
  if (finished_) finished_(next_sequence_ - 1);
}

void FolderWriter::append(std::string name, std::string bytes, bool is_last) {
  {
    const std::scoped_lock lock(mutex_);
    pending_bytes_ += bytes.size();
    pending_.push_back({std::move(name), std::move(bytes), is_last});
  }
  changed_.notify_one();
}

uint64_t FolderWriter::finish() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
  return pending_bytes_;
}

void FolderWriter::run() {
  ::pthread_setname_np(::pthread_self(), "corescope-write");
  bool failing = false;
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [this] { return stopping_ || !pending_.empty(); });
    if (pending_.empty()) return;
    const Piece& piece = pending_.front();
    const bool is_final_attempt = stopping_;
    lock.unlock();
    const std::string failure = write(piece, is_final_attempt);
    if (failure.empty() == failing) {
      failing = !failing;
      warn_(failing ? failure + "; holding the recording in memory until it can be written"
                    : fmt::format("writing to {} again", printable(folder_)));
    }
    lock.lock();
    if (!failing) {
      pending_bytes_ -= piece.bytes.size();
      pending_.pop_front();
    } else if (is_final_attempt) {
      return;
    } else {
      changed_.wait_for(lock, kRetryInterval, [this] { return stopping_; });
    }
  }
}

std::string FolderWriter::write(const Piece& piece, bool is_final_attempt) {
  const auto failure = [this](std::string_view cause) {
    return fmt::format("cannot write to {}: {}", printable(folder_), cause);
  };
  const WallTime now = std::chrono::system_clock::now();
  // At the very end, losing the recording would be worse than going a little below the floor.
  if (!retention_.make_room(segment_size_ + piece.bytes.size(), piece.bytes.size(), now) &&
      !is_final_attempt) {
    return failure("its disk is below the floor of free space (--min-free)");
  }
  if (!segment_) {
    try {
      if (lock_.status().st_nlink == 0) lock_ = create_and_lock(folder_);
    } catch (const Error& error) {
      return error.what();
    }
    segment_ =
        File(::openat(lock_.descriptor(), piece.name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!segment_) return failure(errno_text(errno));
    folder_synced_ = false;
  }
  if (!segment_.write_all(piece.bytes)) {
    const int cause = errno;
    // The next attempt writes the same bytes over whatever part of them arrived.
    ::lseek(segment_.descriptor(), static_cast<off_t>(segment_size_), SEEK_SET);
    return failure(errno_text(cause));
  }
  segment_size_ += piece.bytes.size();
  sync(piece);
  if (piece.is_last) {
    retention_.add_finished(piece.name, std::exchange(segment_size_, 0), now);
    segment_ = {};
    if (finished_) finished_(sequence_in_name(piece.name).value_or(0));
  }
  return {};
}

void FolderWriter::sync(const Piece& piece) {
  const MonoTime now = std::chrono::steady_clock::now();
  if (!piece.is_last && now - synced_at_ < kSyncInterval) return;
  synced_at_ = now;
  if (::fdatasync(segment_.descriptor()) != 0) {
    warn_(fmt::format("cannot flush {} to its disk: {}; parts of it may be damaged", piece.name,
                      errno_text(errno)));
  }
  if (!std::exchange(folder_synced_, true)) ::fsync(lock_.descriptor());
  if (segment_.status().st_nlink == 0 && !piece.is_last) {
    warn_(fmt::format("{} was deleted while it was being written; starting another segment", piece.name));
    segment_lost_ = true;
  }
}

}  // namespace corescope
