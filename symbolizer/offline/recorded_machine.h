#pragma once

#include <set>

#include "formats/error.h"
#include "formats/perf/file_description.h"
#include "symbolizer/machine.h"
#include "symbolizer/offline/file_search.h"

namespace corescope {

/// Copies of /proc/kallsyms that may be the recorded kernel's.
struct KallsymsCopies {
  std::string given;                ///< By the user; may be empty. If there is one, no other is tried.
  std::vector<std::string> beside;  ///< Those in the recording's folder, for which nobody vouches.
};

/// The machine that a perf.data file was recorded on, as far as this one has the very same files.
class RecordedMachine final : public Machine {
 public:
  /// `written` is when the file was last changed.
  RecordedMachine(const PerfDescription& description, FileSearch search, KallsymsCopies kallsyms,
                  WallTime written, WarningSink warn);

  /// Call with each mapping before the symbolizer sees it. Fills in its build id.
  void complete(MmapRecord& mapping);
  /// Sampled files that were not found.
  const std::set<std::string>& missing() const { return missing_; }

  bool is_running() const override { return false; }
  /// Nothing changes any more, so whatever has been read once is up to date.
  MonoTime now() override { return MonoTime(2 * kMaxTime); }
  std::optional<ProcessSnapshot> read_process(Pid /*pid*/) override { return std::nullopt; }
  File open_mapped(const MmapRecord& mapping, MonoTime mapped_at, std::span<const Pid> lineage) override;
  File open_in_root(Pid /*pid*/, const std::string& path) override { return search_.open_any(path); }
  File open_jit_map(Pid pid) override;
  std::string vdso_image() override;
  File kernel_symbols() override;
  std::string kernel_build_id() override;
  std::string kernel_module_state() override { return {}; }
  std::string cgroup_with_id(uint64_t /*id*/) override { return {}; }
  std::string cgroup_of_process(Pid /*pid*/) override { return {}; }

 private:
  std::string build_id_of(const std::string& path) const;
  bool could_be_this_host() const;
  File open_by_inode(const MmapRecord& mapping) const;
  /// Why a kallsyms is thought to be the recorded kernel's.
  enum class Belief : uint8_t { build_id, users_word, same_host, same_folder };
  /// With the addresses of the recorded boot; no file if it is not that kernel's.
  File placed_symbols(const std::string& path, Belief belief) const;
  bool has_modules_in_place(std::string_view kallsyms) const;
  File symbols_on_this_machine();

  const PerfDescription& description_;
  FileSearch search_;
  KallsymsCopies kallsyms_;
  WallTime written_;
  WarningSink warn_;
  /// Its path ends in the name of the symbol whose address is its offset.
  MmapRecord kernel_;
  /// By the name that kallsyms gives a module, such as "[nf_nat]".
  std::map<std::string, MmapRecord, std::less<>> kernel_modules_;
  std::set<std::string> missing_;
  std::set<std::pair<std::string, std::string>> absent_builds_;
  bool trusts_symfs_ = false;
};

}  // namespace corescope
