#pragma once

#include "answers/words/wording.h"

namespace corescope {

/// Names tools and their arguments, since a model may have no shell.
class ToolWording final : public Wording {
 public:
  /// With no recording, each call samples anew and takes no time.
  explicit ToolWording(bool has_recording) : has_recording_(has_recording) {}

  std::string parameter(std::string_view name) const override;
  std::string name_of(AnswerKind kind) const override;
  std::string call_for(const FurtherLook& look, const Recording& recording) const override;

 private:
  bool has_recording_;
};

}  // namespace corescope
