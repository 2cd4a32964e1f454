#include "formats/model/degradation.h"

#include <ranges>

namespace corescope {

void add_degradation(std::vector<Degradation>& list, const Degradation& entry) {
  // Several ticks at the default rate, so that a thread which shares its CPU makes one entry. A namespace
  // lasts for the whole recording, and would otherwise make an entry for each turn of each task outside it.
  const Nanos reach = entry.cause == DegradationCause::pid_namespace ? 1s : 50ms;
  for (Degradation& earlier : list | std::views::reverse) {
    if (earlier.cpu != entry.cpu || earlier.cause != entry.cause) continue;
    const bool is_near =
        earlier.span.end + reach >= entry.span.start && earlier.span.start <= entry.span.end + reach;
    if (!is_near || (earlier.samples == 0) != (entry.samples == 0)) break;
    earlier.span = earlier.span.joined_with(entry.span);
    earlier.samples += entry.samples;
    return;
  }
  list.push_back(entry);
}

}  // namespace corescope
