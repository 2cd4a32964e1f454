#include "cli/mcp/recipes.h"

#include <nlohmann/json.hpp>

#include "cli/mcp/parameters.h"
#include "formats/text/printable.h"

namespace corescope {
namespace {

struct Recipe {
  std::string_view name;
  std::string_view title;
  std::string_view steps;
};

constexpr auto kRecipes = std::to_array<Recipe>({
    {"one_full_core", "Load is low, but one core is full",
     "Call `spikes`, and take the first whose state is running. Call `explain` and `diff` with its cpu, with "
     "its start as 'from' and its end as 'to'. Name the thread and the stack that is new, and whether the "
     "spike repeats. Look in `kernel_log` around it. If there is no spike, look at the busiest seconds of "
     "`cpu_load`."},
    {"stolen_core", "A pinned thread misses its deadlines",
     "Call `explain` for the thread's CPU and read the stolen_core finding. Call `starvation` for who waited "
     "behind whom, `thread_affinity` for where each may run and "
     "under which policy, and `replay` for one bad second. Name the intruder, and how long it kept the "
     "core."},
    {"interrupts", "A core drowns in interrupts",
     "Call `interrupts`, and see whether one line or softirq is concentrated on one CPU, and what its "
     "affinity is. Call `hot_stacks` with that cpu and kind softirq. "
     "Call `thread_affinity` for the threads that share the core."},
    {"frequency", "A busy core is slow",
     "Call `frequency` for the slow time and for a good one. Compare the clock of the busy CPUs with their "
     "maximum, and note the governor and deep C-states. "
     "Read the frequency finding of `explain`. On a virtual machine, call `steal` too."},
    {"numa", "Threads run far from their memory",
     "Read the numa finding of `explain`. Call `numa` for the misses and for where the process has its "
     "memory, and `thread_affinity` for where its threads may run."},
    {"throttling", "A container stalls on an idle host",
     "Call `cgroups`, and compare usage with quota in the most throttled. Read the throttling finding of "
     "`explain`. Call `hot_stacks` with that cgroup for what uses the quota up."},
    {"cache", "The same code takes longer",
     "Call `hardware_counters` for the slow time and for a good one, and compare instructions per cycle and "
     "misses on the same CPU. Call `diff` to rule out other code, "
     "and `cpu_load` for the neighbours that became busy meanwhile."},
});

constexpr auto kRecipeParameters = std::to_array<Parameter>({
    {"cpu", Parameter::Type::text, "The CPUs, if they are known"},
    {"time", Parameter::Type::text, "About when it happened"},
});

}  // namespace

Json list_recipes() {
  Json arguments = Json::array();
  for (const Parameter& parameter : kRecipeParameters)
    arguments.push_back(
        {{"name", parameter.name}, {"description", parameter.description}, {"required", false}});
  Json recipes = Json::array();
  for (const Recipe& recipe : kRecipes)
    recipes.push_back({{"name", recipe.name},
                       {"title", recipe.title},
                       {"description", fmt::format("Triage: {}.", recipe.title)},
                       {"arguments", arguments}});
  return recipes;
}

Json recipe_named(const std::string& name, const Json& arguments) {
  const auto* const recipe = std::ranges::find(kRecipes, name, &Recipe::name);
  if (recipe == kRecipes.end())
    throw InvalidArguments("there is no prompt '{}'; prompts/list has them", shortened(printable(name), 60));
  check_arguments(kRecipeParameters, arguments);
  std::string text =
      fmt::format("{}. Find the cause with corescope's tools, starting with `capabilities`. {}",
                  recipe->title, recipe->steps);
  for (const auto& [key, value] : arguments.items())
    text += fmt::format(" The {} in question: {}.", key, json_line(value));
  text +=
      " Give the numbers, and say what was not recorded. The verdict 'unknown' does not rule a cause out.";
  return {
      {"description", recipe->title},
      {"messages", Json::array({Json{{"role", "user"}, {"content", {{"type", "text"}, {"text", text}}}}})}};
}

}  // namespace corescope
