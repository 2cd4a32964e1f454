//   generate DIR SECONDS [THREADS]
//                            writes a recording of 96 CPUs, with a spike for every two minutes
//   generate DIR SECONDS host NUMBER
//                            writes one of a fleet: 8 CPUs and 20,000 stacks, with a spike for every half
//                            hour
//   generate RECORDINGS      scores `find_spikes` on so many of five minutes, and prints what it got wrong
#include <fmt/format.h>

#include "analysis/sources/opening.h"
#include "formats/text/scanning.h"
#include "tests/support/generated_recording.h"
#include "tests/support/scratch.h"

int main(int argc, char** argv) try {
  using namespace corescope;
  const size_t number = parse_number<size_t>(argv[std::min(argc - 1, 2)]).value_or(0);
  if (argc >= 3) {
    GeneratedRecording plan{
        .seed = 4, .length = static_cast<int64_t>(number) * 1s, .spikes = number / 120, .has_counters = true};
    if (argc == 4) plan.threads_on_a_core = (parse_number<size_t>(argv[3]).value_or(0) / plan.cpus) + 1;
    if (argc == 5)
      plan = {.seed = parse_number<size_t>(argv[4]).value_or(0),
              .cpus = 8,
              .length = plan.length,
              .stacks = 20'000,
              .spikes = number / 1800,
              .fleet_seed = 4};
    plan.write_into(argv[1]);
    return 0;
  }
  SpikeScore score;
  for (size_t seed = 1; seed <= number; ++seed) {
    const Scratch folder;
    const std::vector<Spike> planted =
        GeneratedRecording{.seed = seed, .spikes = 14}.write_into(folder.path());
    const Recording recording = open_recording({folder.path()});
    fmt::print(stderr, "{}",
               score_spikes(planted, find_spikes(Inquiry(recording), {recording.span(), "cpu-clock"}).spikes,
                            score));
  }
  fmt::print("{} {} {}\n", score.planted, score.found, score.false_alarms);
} catch (const std::exception& error) {
  std::fprintf(stderr, "generate: %s\n", error.what());
  return 1;
}
