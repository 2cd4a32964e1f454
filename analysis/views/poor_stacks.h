#pragma once

#include <vector>

#include "analysis/reading/inquiry.h"

namespace corescope {

/// One way in which the stacks of a process fall short.
struct StackFault {
  enum class Kind : uint8_t {
    deeper_than_copy,
    lost_in_file,
    lost_in_generated_code,
    lost_in_language,
    too_many_frames,
    shed,
    stripped_file,
    unread_file,
    nameless_generated_code,
    code_gone,    ///< A language's function could not be read any more.
    no_language,  ///< The recorder has said why.
  };
  Kind kind = Kind::shed;
  std::string subject;   ///< The file, the language, or the recorder's words.
  uint64_t samples = 0;  ///< 0 if the number is unknown.

  /// With no file at all, a stack has no frames to be nameless.
  bool cuts() const { return kind <= Kind::shed || (kind == Kind::unread_file && subject.empty()); }
};

/// The processes of one name.
struct PoorProcess {
  std::string name;
  std::optional<Pid> pid;  ///< That with the most faults.
  uint64_t samples = 0;    ///< Those that are not idle; 0 if none were taken, and the rest is then unknown.
  uint64_t cut = 0;
  /// Those whose innermost user frame has no name, or any frame of generated code.
  uint64_t nameless = 0;
  std::vector<StackFault> faults;  ///< The commonest first.
};

struct PoorStacks {
  WallInterval span;  ///< The end of the recording, which tells what there is still to mend.
  bool had_bpf = false;
  std::vector<PoorProcess> processes;  ///< The most faults first.
};

/// The processes of whose stacks a hundredth or more are cut or nameless.
PoorStacks find_poor_stacks(const Inquiry& inquiry);

}  // namespace corescope
