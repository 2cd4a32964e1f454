// Mounts a FUSE file system in which every name is FILE. It needs root, and is meant for the guest.
// After SIGUSR1 it reads requests and answers none, which is a wait that not even SIGKILL ends.
// After SIGUSR2 its next answers are slow, by one second in all.

#include <fcntl.h>
#include <linux/fuse.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr uint64_t kFileNode = FUSE_ROOT_ID + 1;
constexpr uint32_t kMaxWriteBytes = 65536;
/// Few, so that the whole delay does not depend on how a reader divides its work.
constexpr int kSlowAnswers = 4;
constexpr std::chrono::milliseconds kDelay(250);

volatile std::sig_atomic_t mute = 0;
volatile std::sig_atomic_t slow_answers_left = 0;

template <typename Value>
std::string bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

fuse_attr attributes_of(uint64_t node, int file) {
  fuse_attr attributes{};
  attributes.ino = node;
  attributes.size = node == kFileNode ? lseek(file, 0, SEEK_END) : 0;
  attributes.mode = (node == kFileNode ? S_IFREG : S_IFDIR) | 0755;
  attributes.nlink = 1;
  return attributes;
}

struct Answer {
  std::string body;
  int error = 0;
};

/// Names and attributes are valid for no time, so that every look at the file asks again.
Answer answer_to(const fuse_in_header* request, int file) {
  switch (request->opcode) {
    case FUSE_INIT: {
      fuse_init_out init{};
      init.major = FUSE_KERNEL_VERSION;
      init.minor = FUSE_KERNEL_MINOR_VERSION;
      init.max_write = kMaxWriteBytes;
      return {bytes_of(init)};
    }
    case FUSE_LOOKUP: {
      fuse_entry_out entry{};
      entry.nodeid = kFileNode;
      entry.attr = attributes_of(kFileNode, file);
      return {bytes_of(entry)};
    }
    case FUSE_GETATTR: {
      fuse_attr_out status{};
      status.attr = attributes_of(request->nodeid, file);
      return {bytes_of(status)};
    }
    case FUSE_OPEN: {
      // Otherwise the recorder's open would drop the pages that the program runs from.
      fuse_open_out opened{};
      opened.open_flags = FOPEN_KEEP_CACHE;
      return {bytes_of(opened)};
    }
    case FUSE_READ: {
      const auto* wanted = reinterpret_cast<const fuse_read_in*>(request + 1);
      std::string data(wanted->size, '\0');
      data.resize(
          std::max<ssize_t>(0, pread(file, data.data(), data.size(), static_cast<off_t>(wanted->offset))));
      return {data};
    }
    case FUSE_FLUSH:
    case FUSE_RELEASE: return {};
    default: return {"", ENOSYS};
  }
}

bool wants_answer(uint32_t opcode) {
  return opcode != FUSE_FORGET && opcode != FUSE_BATCH_FORGET && opcode != FUSE_INTERRUPT;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: fuse-server FILE MOUNT-POINT\n", stderr);
    return 2;
  }
  std::signal(SIGUSR1, [](int) { mute = 1; });
  std::signal(SIGUSR2, [](int) { slow_answers_left = kSlowAnswers; });
  const int file = open(argv[1], O_RDONLY);
  const int device = open("/dev/fuse", O_RDWR);
  const std::string options =
      "fd=" + std::to_string(device) + ",rootmode=40000,user_id=0,group_id=0,allow_other";
  if (file < 0 || device < 0 || mount("staged", argv[2], "fuse", 0, options.c_str()) != 0) {
    std::perror("fuse-server");
    return 1;
  }
  std::vector<char> buffer(2 * kMaxWriteBytes);
  while (read(device, buffer.data(), buffer.size()) > 0) {
    const auto* request = reinterpret_cast<const fuse_in_header*>(buffer.data());
    if (mute != 0 || !wants_answer(request->opcode)) continue;
    if (slow_answers_left > 0) {
      slow_answers_left = slow_answers_left - 1;
      std::this_thread::sleep_for(kDelay);
    }
    const Answer answer = answer_to(request, file);
    const fuse_out_header header{static_cast<uint32_t>(sizeof(fuse_out_header) + answer.body.size()),
                                 -answer.error, request->unique};
    const std::string reply = bytes_of(header) + answer.body;
    // ENOENT means that the request was withdrawn.
    if (write(device, reply.data(), reply.size()) < 0 && errno != ENOENT) return 1;
  }
  return 0;
}
