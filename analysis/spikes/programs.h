// Sorts a stretch's samples and waits by program. What is usual is learned for each of those.
#pragma once

#include "analysis/spikes/swells.h"
#include "analysis/spikes/tick_table.h"
#include "analysis/waits/wait_window.h"

namespace corescope {

struct ProgramTick {
  uint32_t slot = 0;
  uint32_t row : 31 = 0;
  uint32_t is_rare : 1 = 0;
};

/// A wait, with the stretch's numbers.
struct NumberedWait {
  const SeenWait* seen = nullptr;
  BusyTick waiter{}, waker{};
};

/// The processes of one cgroup that have one name, but for its digits, as the workers of a forking server do.
/// A resident process with threads or a script is a program by itself, since `java` and `python3` name none.
/// Those of a cgroup that live only for a moment are one program, whatever their names.
struct Program {
  std::string cgroup;
  bool is_fleeting = false;
  bool is_one_process = false;
  bool is_resident = false;  ///< One of its processes lived for a minute, or through most of the stretch.
  Nanos life{};              ///< For how long the oldest of them was seen.
  std::span<const ProgramTick> ticks;
  size_t rare_ticks = 0;
  std::vector<NumberedWait> waits;
  std::vector<const NumberedWait*> wakeups;  ///< The waits that its threads ended.
};

/// The large parts of a search. They are kept from one stretch to the next, since fresh pages cost more than
/// filling them does.
struct StretchMemory {
  TickTable table;
  std::vector<ProgramTick> by_program;
};

class Roster {
 public:
  /// The table is read, and `waits` are judged. Both must outlive it.
  Roster(StretchMemory& memory, const WaitWindow& waits);

  const TickTable& table() const { return table_; }
  const WaitWindow& waits() const { return waits_; }
  const std::vector<Program>& programs() const { return programs_; }
  uint32_t program_of(uint32_t thread) const { return program_of_[thread]; }
  const NamedThread& thread(uint32_t number) const { return table_.names().threads()[number]; }
  /// For each wait of the window, in its order.
  const NumberedWait& numbered(const SeenWait& wait) const { return numbered_[&wait - waits_.waits.data()]; }
  std::span<const NumberedWait> numbered() const { return numbered_; }

  /// The slots in which some CPU was sampled, and the same of one row.
  const TickBits& present() const { return present_; }
  const TickBits& present(size_t row) const { return present_by_row_[row]; }
  const TickBits& busy(size_t row) const { return busy_by_row_[row]; }
  /// The mean load of the CPUs but these; empty if there are none.
  std::optional<double> others_busy(std::span<const CpuId> cpus, SlotRange slots) const;

  /// How many of its threads ran in each slot; with `only_rare`, in code that is rare.
  SlotSeries load_of(const Program& program, bool only_rare = false) const;

 private:
  void number_waits(StretchNames& names);
  void sort_threads();
  void sort_ticks(std::vector<ProgramTick>& room);

  const TickTable& table_;
  const WaitWindow& waits_;
  std::vector<NumberedWait> numbered_;
  std::vector<Program> programs_;
  std::vector<uint32_t> program_of_;
  TickBits present_;
  std::vector<TickBits> present_by_row_, busy_by_row_;
};

/// The threads of a pool, and the kernel's workers, have one name but for a number.
std::string without_digits(std::string name);

}  // namespace corescope
