#include "symbolizer/code/jit_code.h"

#include "symbolizer/code/file_identity.h"

namespace corescope {
namespace {

/// Most runtimes never write a map. Their samples do not wait for one, and it is looked for this often.
constexpr Nanos kSearchInterval = 1s;

/// It is still being written, so only its inode tells that it is the one that was mapped.
File open_jit_dump(Machine& machine, const MmapRecord& mapping) {
  for (const Pid root : {mapping.pid, kOwnRoot}) {
    File file = machine.open_in_root(root, mapping.path);
    if (file && has_identity(file, mapping.identity)) return file;
  }
  return {};
}

}  // namespace

bool JitCode::await_map(const Process& process, MonoTime time, Machine& machine, Errands& errands,
                        Attempt& attempt) {
  // One look at the file serves all samples that were taken before it.
  const bool is_due =
      !reading_ || (reading_->is_over && time > fresh_until_ + (*may_have_file_ ? 0s : kSearchInterval));
  is_current_ = !is_due && reading_->is_over;
  if (is_current_) return false;
  const MonoTime now = machine.now();
  if (is_due && reading_) time_.charge(std::exchange(reading_->cost, 0ns), now);
  // An older map could give the name of code that has since been replaced.
  if (is_due && !time_.has_time(now)) return attempt.await(nullptr, now);
  if (is_due) {
    fresh_until_ = std::max(now, time);
    // The clock of an imported file need not be that of the dump.
    const auto dump_file = machine.is_running() ? process.jit_dump : nullptr;
    const auto read = [pid = process.pid, map = map_, dump = dump_, dump_file, time](Machine& host) {
      if (dump_file) dump->follow(open_jit_dump(host, *dump_file), time - kErrandDeadline);
      const File file = host.open_jit_map(pid);
      map->follow(file);
      // The names of a process that has just exited are still needed.
      return file || !map->empty() || dump_file;
    };
    reading_ = send_errand(errands, Errand::kJitMaps, now, read,
                           [flag = may_have_file_](bool has_file) { *flag = has_file; });
  }
  return *may_have_file_ && attempt.await(reading_, now);
}

FrameId JitCode::frame_at(uint64_t address, MonoTime time, OpenDictionary& names, Attempt& attempt) {
  if (dictionary_number_ != names.number) {
    dictionary_number_ = names.number;
    module_ = names.builder.intern_module({ModuleKind::jit, "[jit]", ""});
  }
  Symbol symbol;
  if (is_current_) {
    const bool is_full = names.is_full();
    if (!is_full)
      symbol = (dump_->empty() ? map_->find(address) : dump_->find(address, time)).value_or(Symbol{});
    if (symbol.name.empty() && (is_full || map_->has_left_out() || dump_->has_left_out()))
      attempt.note(DegradationCause::memory);
  }
  return names.builder.intern_frame(names.builder.intern_function(module_, symbol.start, symbol.name),
                                    address);
}

}  // namespace corescope
