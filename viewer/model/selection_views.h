#pragma once

#include "analysis/explain/findings.h"
#include "analysis/views/callers.h"
#include "analysis/views/difference.h"
#include "analysis/views/profile.h"
#include "analysis/views/source_listing.h"
#include "analysis/waits/wait_list.h"
#include "viewer/model/background_job.h"
#include "viewer/model/live_recording.h"

namespace corescope {

using ProfileJob = BackgroundJob<Question, Profile>;
using ProfilePtr = std::shared_ptr<const ProfileJob::Answer>;
using BottomUpJob = BackgroundJob<ProfilePtr, FlameTree>;
using ExplanationJob = BackgroundJob<Question, Explanation>;
using WaitsJob = BackgroundJob<Question, WaitList>;

/// One function of a profile.
struct FunctionRequest {
  ProfilePtr profile;
  uint32_t name = 0;
  std::vector<std::string> source_folders;

  bool operator==(const FunctionRequest&) const = default;
};
using SandwichJob = BackgroundJob<FunctionRequest, Sandwich>;
using SourceJob = BackgroundJob<FunctionRequest, SourceListing>;

struct DifferenceRequest {
  Question after;
  std::optional<Question> before;  ///< If empty, the usual.

  bool operator==(const DifferenceRequest&) const = default;
};
using DifferenceJob = BackgroundJob<DifferenceRequest, Difference>;

/// The jobs that answer for a selection. Only the profile is always computed, and the others when shown.
struct SelectionViews {
  SelectionViews(const NoteSink& warn, const std::function<void()>& wake);

  bool busy() const {
    return profile.busy() || bottom_up.busy() || explanation.busy() || waits.busy() || all_threads.busy() ||
           sandwich.busy() || source.busy() || difference.busy();
  }

  ProfileJob profile;
  BottomUpJob bottom_up;
  ExplanationJob explanation;
  WaitsJob waits;
  ProfileJob all_threads;
  SandwichJob sandwich;
  SourceJob source;
  DifferenceJob difference;
};

/// For a job that may run long and that no click waits for: it and its threads give way to the others.
void yield_to_clicks();

}  // namespace corescope
