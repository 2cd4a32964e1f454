#include "analysis/views/poor_stacks.h"

#include "answers/words/stack_fault_words.h"
#include "tests/support/catch.h"
#include "tests/unit/analysis/opened_recording.h"

namespace corescope {
namespace {

std::string told_of(const std::string& stack, StackEnd end) {
  StagedSegment staged(1, 2s);
  staged.activity = [&](size_t, Nanos) { return Activity{stack, SampleKind::kernel, 10, "", end}; };
  const OpenedRecording opened({staged});
  const std::vector<std::string> lines = describe_poor_stacks(find_poor_stacks(opened.inquiry()));
  return lines.empty() ? "" : lines.front();
}

TEST_CASE("a thread that was just born is not said to be too deep") {
  CHECK_THAT(told_of("app;work;do_syscall_64_[k]", StackEnd::copy_ended),
             Catch::Contains("deeper than the copy"));
  CHECK(told_of("app;clone3;ret_from_fork_[k]", StackEnd::copy_ended).empty());
  CHECK(told_of("app;__clone", StackEnd::copy_ended).empty());
}

TEST_CASE("a stack that ends before its first user frame is cut, and not nameless") {
  CHECK_THAT(told_of("app;do_syscall_64_[k]", StackEnd::bad_frame), Catch::Contains("stacks cut, since"));
}

}  // namespace
}  // namespace corescope
