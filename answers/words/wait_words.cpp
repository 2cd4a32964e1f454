#include "answers/words/wait_words.h"

#include <fmt/ranges.h>

#include <ranges>

#include "analysis/recording/code_owners.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

constexpr size_t kLongestFrame = 80;

constexpr std::array<std::string_view, kWaitReasonNames.size()> kReasonPhrases = {
    " for a lock",
    " for the disk",
    " for the network",
    " for a pipe",
    " in a sleep",
    " for a child",
    " for a page fault",
    " for its cgroup's CPU quota",
    " for a CPU",
    " while stopped",
    ""};

std::string name_of_thread(const ThreadAt& thread) {
  if (thread.pid == 0) return thread.comm == "timer" ? "a timer" : "an interrupt";
  return thread.tid > 0 ? fmt::format("{} {}", thread.comm, thread.tid) : thread.comm;
}

std::string in_stack(const ThreadAt& thread, size_t most_frames) {
  const std::string frames = describe_stack(thread.stack, most_frames);
  return frames.empty() ? "" : " in " + frames;
}

std::string describe_waker(const ThreadAt& waker, size_t most_frames) {
  return "woken by " + name_of_thread(waker) +
         (waker.comm == "timer" && waker.pid == 0 ? "" : in_stack(waker, most_frames));
}

}  // namespace

std::string_view reason_phrase(WaitReason reason) { return kReasonPhrases[index_of(reason)]; }

std::string describe_stack(std::span<const FlameName> stack, size_t most_frames) {
  const auto is_kernel = [](const FlameName& name) { return name.role == FrameRole::kernel; };
  const FlameName* own = own_function_of(stack);
  auto end = static_cast<size_t>(std::ranges::find_if(stack, is_kernel) - stack.begin());
  if (own != nullptr)
    end = std::min(end, static_cast<size_t>(own - stack.data()) + (most_frames > 1 ? 2 : 1));
  if (end == 0 || stack[end - 1].role == FrameRole::note) {
    for (end = stack.size(); end > 1 && is_of_the_scheduler(stack[end - 1]);) --end;
  }
  std::vector<std::string> frames;
  for (const FlameName& name : stack.first(end) | std::views::reverse | std::views::take(most_frames))
    frames.push_back(shortened(name.text, kLongestFrame));
  return fmt::to_string(fmt::join(frames, " < "));
}

std::string describe_wait(const ListedWait& wait) {
  const bool is_one = wait.group_size == 1;
  const char* verb = wait.is_open ? (is_one ? "still waits" : "still wait") : "waited";
  return fmt::format("{}{} {}{}{}", name_of_thread(wait.thread),
                     is_one ? "" : fmt::format(" and {} more", format_count(wait.group_size - 1)), verb,
                     kReasonPhrases[index_of(wait.reason)], in_stack(wait.thread, 1));
}

std::vector<std::string> describe_chain(const ListedWait& wait, size_t most_frames) {
  if (wait.was_killed) return {"never woken: it ended with its process"};
  std::vector<std::string> lines;
  if (wait.waker) lines.push_back(describe_waker(*wait.waker, most_frames));
  for (const ChainLink& link : wait.chain) {
    const std::string who = link.passed == 0
                                ? name_of_thread(link.thread)
                                : fmt::format("after {} in the same queue, {}",
                                              counted(link.passed, "thread"), name_of_thread(link.thread));
    if (link.time == 0ns) {
      lines.push_back(fmt::format("{} meanwhile did something that was not recorded", who));
    } else if (link.reason) {
      lines.push_back(fmt::format("{} meanwhile waited {}{}{}", who, format_duration(link.time),
                                  kReasonPhrases[index_of(*link.reason)],
                                  in_stack(link.thread, most_frames)));
    } else {
      lines.push_back(fmt::format("{} meanwhile ran for {}{}", who, format_duration(link.time),
                                  in_stack(link.thread, most_frames)));
    }
  }
  if (wait.chain.empty()) return lines;
  if (const std::optional<ThreadAt>& root = wait.chain.back().waker)
    lines.back() += ", until it was " + describe_waker(*root, most_frames);
  return lines;
}

}  // namespace corescope
