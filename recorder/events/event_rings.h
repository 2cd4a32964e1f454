#pragma once

#include <absl/container/flat_hash_set.h>
#include <linux/perf_event.h>

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "formats/bytes/file.h"
#include "formats/error.h"
#include "formats/perf/record_decoder.h"
#include "recorder/events/ring.h"
#include "recorder/host/host_facts.h"

namespace corescope {

struct EventRequest {
  perf_event_attr attr{};  ///< Built on `base_attributes`.
  EventId event{};         ///< Its samples carry this.
  std::string name;
  std::string filter;    ///< For a tracepoint, in the kernel's language.
  int bpf_program = -1;  ///< One that runs at each sample.
};

/// A ring could not be mapped at its size.
struct RingRefused : Error {
  using Error::Error;
};

/// An event does not take a BPF program.
struct ProgramRefused : Error {
  using Error::Error;
};

/// A ring on each CPU, the perf events that write to it, and the decoder of their records. All events that
/// have records are opened here, and opened again here when their CPU returns.
class EventRings {
 public:
  /// The events of one group on one CPU. A CPU on which no group has any gets no ring.
  using Recipe = std::function<std::vector<EventRequest>(CpuId)>;
  enum class Group : uint32_t {};

  struct Options {
    HostPaths paths;
    std::function<size_t(CpuId)> ring_bytes;
    /// Throws the error for an errno and the name of an event.
    std::function<void(int, const std::string&)> refuse;
    /// The threads to follow, with all that they start; the whole machine if empty.
    std::vector<Pid> threads;
  };

  explicit EventRings(Options options);

  /// Both open the events on every online CPU. If one is refused they throw, and all is as it was. A new
  /// group is disabled.
  Group add(const Recipe& recipe);
  void replace(Group group, const Recipe& recipe) { open_group(group, recipe); }

  void enable(Group group, bool on);
  /// For a group that the kernel enables, at an exec.
  void assume_enabled(Group group) { groups_[index_of(group)].is_enabled = true; }

  /// Opens a CPU that is new, or whose events have died. False if it is offline or has no events.
  bool open_cpu(CpuId cpu);

  /// Taking a CPU offline kills its events for good, and they do not say so. This leaves the CPU alone.
  bool was_unplugged(CpuId cpu) const;
  /// True if the time of the CPU's first event has stood still since the last call, as it also does after an
  /// unplugging that failed half way. This interrupts the CPU.
  bool stands_still(CpuId cpu);

  /// Keeps the set of followed threads current, for events that are opened later.
  void follow_tasks(std::span<const PerfRecord> records);

  bool whole_machine() const { return options_.threads.empty(); }
  size_t thread_count() const { return threads_.size(); }
  std::vector<CpuId> online_cpus() const { return online_.read(); }
  std::vector<CpuId> open_cpus() const;
  const std::shared_ptr<Ring>& ring(CpuId cpu) const { return cpus_.at(cpu).ring; }
  /// It becomes readable each time that a quarter of the ring has been written.
  int ring_descriptor(CpuId cpu) const { return cpus_.at(cpu).owner.file.descriptor(); }
  size_t memory() const;
  const RecordDecoder& decoder() const { return decoder_; }

 private:
  struct Event {
    File file;
    uint64_t id = 0;
    RecordLayout layout;
  };
  struct Cpu {
    /// A file that the kernel removes when the CPU goes offline, and makes anew when it returns.
    File witness;
    Event owner;
    std::shared_ptr<Ring> ring;
    std::map<Group, std::vector<Event>> groups;
    uint64_t time_running = 0;
  };
  struct GroupState {
    Recipe recipe;
    bool is_enabled = false;
  };

  /// With no file if the thread has exited or the CPU is offline.
  Event open_event(EventRequest request, Pid thread, CpuId cpu) const;
  std::optional<Cpu> open_ring(CpuId cpu);
  std::vector<Event> open_events(std::span<const EventRequest> requests, CpuId cpu, const Cpu& state) const;
  void install(Group group, std::vector<Event> events, Cpu& state);
  void open_group(Group group, const Recipe& recipe);

  Options options_;
  OnlineCpus online_;
  absl::flat_hash_set<Pid> threads_;
  std::vector<GroupState> groups_;
  std::map<CpuId, Cpu> cpus_;
  RecordDecoder decoder_;
  /// The ids of closed events, whose last records may still be in a ring.
  std::vector<uint64_t> retired_;
};

}  // namespace corescope
