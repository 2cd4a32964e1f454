#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include "formats/error.h"

namespace corescope {

/// What the user can do about something that is missing or wrong. How that is done differs between the
/// command line, a model's tools and the window, so each has its own words for these.
enum class Remedy : uint8_t {
  none,
  // Ask otherwise.
  list_recorded_times,
  select_fewer_ticks,
  select_part_or_base,
  select_more_samples,
  select_fewer_hosts,
  list_hosts,
  // Record otherwise.
  record_stacks,
  record_whole_machine,
  record_cpu_numbers,
  record_counters,
  record_with_ours,
  record_numa_maps,
  record_waits,
  allow_waits,
  trace_scheduler,  ///< The subject is a list of CPUs, or empty.
  trace_interrupts,
  trace_disks,
  count_usual_events,
  count_any_event,
  import_series,
  // Open or import otherwise.
  give_recording,
  give_segments,
  give_start_time,
  give_day,
  give_zone,
  give_kallsyms,
  give_symfs_folder,
  give_programs,
  give_other_folder,
  give_writable_folder,
  import_first,
};

/// One clause that the user should know, with no full stop.
struct Note {
  Note() = default;
  Note(std::string text, Remedy remedy = Remedy::none, std::string subject = {})
      : text(std::move(text)), remedy(remedy), subject(std::move(subject)) {}
  Note(const char* text) : text(text) {}

  /// "`start`: this". With no text of its own, its remedy then follows the colon.
  Note after(const std::string& start) const {
    return {start + (text.empty() ? ":" : ": ") + text, remedy, subject};
  }
  bool empty() const { return text.empty() && remedy == Remedy::none; }
  auto operator<=>(const Note&) const = default;

  std::string text;
  Remedy remedy = Remedy::none;
  std::string subject;  ///< Of the remedy.
};

/// May be called on any thread. It can stand wherever a `WarningSink` is wanted.
using NoteSink = std::function<void(const Note&)>;

/// An error whose remedy each front words for itself. `what` has only the cause.
class Refusal : public Error {
 public:
  template <class... Args>
  Refusal(Remedy remedy, fmt::format_string<Args...> format, Args&&... args)
      : Error(format, std::forward<Args>(args)...), remedy_(remedy) {}

  Remedy remedy() const { return remedy_; }

 private:
  Remedy remedy_;
};

/// The message of any failure, with the remedy of one that has any.
inline Note note_of(const std::exception& error) {
  const auto* const refusal = dynamic_cast<const Refusal*>(&error);
  return {error.what(), refusal != nullptr ? refusal->remedy() : Remedy::none};
}

}  // namespace corescope
