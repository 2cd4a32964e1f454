#include "formats/import/cpu_profile.h"

#include <absl/container/flat_hash_map.h>
#include <nlohmann/json.hpp>

#include <cmath>

#include "formats/error.h"

namespace corescope {
namespace {

[[noreturn]] void refuse_cpu_profile(std::string_view fault) {
  throw MalformedData("it is a damaged .cpuprofile: {}; save it again", fault);
}

/// What a file says, before its ids are looked up. Ids stay as JSON has them, and NaN is none.
struct WrittenProfile {
  struct Link {
    size_t node = 0;
    double other_id = 0;
    bool other_is_callee = false;
  };

  CpuProfile profile;
  std::vector<double> node_ids;
  std::vector<Link> links;
  std::vector<double> sampled_ids;
  bool has_call_frames = false;
  bool has_time_deltas = false;
};

/// Takes what it knows from the parser's events. A tree of all values would be many times the file's size.
class CpuProfileEvents final : public nlohmann::json_sax<nlohmann::json> {
 public:
  bool null() override { return number(NAN); }
  bool boolean(bool /*value*/) override { return number(NAN); }
  bool binary(binary_t& /*value*/) override { return number(NAN); }
  bool number_integer(number_integer_t value) override { return number(static_cast<double>(value)); }
  bool number_unsigned(number_unsigned_t value) override { return number(static_cast<double>(value)); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return number(value); }

  bool string(string_t& text) override {
    if (place() != Place::call_frame) return number(NAN);
    if (key_ == "functionName") node().function = text;
    if (key_ == "url") node().url = text;
    return true;
  }

  bool key(string_t& text) override {
    key_ = text;
    return true;
  }

  bool start_object(size_t /*size*/) override {
    // The inspector's protocol wraps its answer.
    const bool is_wrapped = place() == Place::profile && (key_ == "profile" || key_ == "result");
    if (places_.empty() || is_wrapped) return enter(Place::profile);
    if (place() == Place::nodes) {
      // Or a list of empty objects would take thirty times its size.
      if (!written.node_ids.empty() && std::isnan(written.node_ids.back())) return false;
      written.profile.nodes.emplace_back();
      written.node_ids.push_back(NAN);
      return enter(Place::node);
    }
    if (place() != Place::node || key_ != "callFrame") return number(NAN) && enter(Place::elsewhere);
    written.has_call_frames = true;
    return enter(Place::call_frame);
  }

  bool start_array(size_t /*size*/) override {
    if (place() == Place::node && key_ == "children") return enter(Place::children);
    if (place() != Place::profile) return !places_.empty() && number(NAN) && enter(Place::elsewhere);
    if (key_ == "nodes") return enter(Place::nodes);
    if (key_ == "samples") return enter(Place::samples);
    if (key_ != "timeDeltas") return enter(Place::elsewhere);
    written.has_time_deltas = true;
    return enter(Place::time_deltas);
  }

  bool end_object() override { return end_array(); }
  bool end_array() override {
    places_.pop_back();
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    // The last number may have lost digits.
    std::vector<double>& list = place() == Place::samples ? written.sampled_ids : written.profile.time_deltas;
    if ((place() == Place::samples || place() == Place::time_deltas) && !list.empty()) list.pop_back();
    return false;
  }

  WrittenProfile written;

 private:
  enum class Place : uint8_t { elsewhere, profile, nodes, node, call_frame, children, samples, time_deltas };

  Place place() const { return places_.empty() ? Place::elsewhere : places_.back(); }
  CpuProfileNode& node() { return written.profile.nodes.back(); }

  bool enter(Place next) {
    // A profile is five levels deep.
    constexpr size_t kDeepest = 64;
    places_.push_back(next);
    return places_.size() <= kDeepest;
  }

  bool number(double value) {
    switch (place()) {
      case Place::samples: written.sampled_ids.push_back(value); break;
      case Place::time_deltas: written.profile.time_deltas.push_back(value); break;
      case Place::children: written.links.push_back({written.node_ids.size() - 1, value, true}); break;
      case Place::node: number_of_node(value); break;
      case Place::call_frame:
        if (key_ == "lineNumber" && value >= 0 && value < UINT32_MAX)
          node().line = static_cast<uint32_t>(value) + 1;
        break;
      case Place::profile:
        if (key_ == "startTime") written.profile.start_time = value;
        if (key_ == "endTime") written.profile.end_time = value;
        break;
      default: break;
    }
    return true;
  }

  void number_of_node(double value) {
    if (key_ == "id") written.node_ids.back() = value;
    if (key_ == "parent") written.links.push_back({written.node_ids.size() - 1, value, false});
    if (key_ == "hitCount" && value > 0) node().hits = static_cast<uint64_t>(std::min(value, 0x1p63));
  }

  std::vector<Place> places_;
  std::string key_;
};

WrittenProfile read_written_profile(std::string_view bytes) {
  CpuProfileEvents events;
  const bool is_whole = nlohmann::json::sax_parse(bytes, &events);
  events.written.profile.is_cut = !is_whole;
  return std::move(events.written);
}

void check_for_cycles(const std::vector<CpuProfileNode>& nodes) {
  // Each walk towards the root stops at the first node that any walk has passed.
  constexpr size_t kNone = SIZE_MAX;
  std::vector<size_t> passed_by(nodes.size(), kNone);
  for (size_t start = 0; start < nodes.size(); ++start) {
    std::optional<size_t> next = start;
    for (; next && passed_by[*next] == kNone; next = nodes[*next].caller) passed_by[*next] = start;
    if (next && passed_by[*next] == start) refuse_cpu_profile("its callers form a cycle");
  }
}

}  // namespace

bool is_cpu_profile(std::string_view start) {
  const WrittenProfile written = read_written_profile(start);
  // Where the samples come first, the start may hold nothing else.
  constexpr size_t kConvincingSamples = 10'000;
  return written.has_call_frames || written.has_time_deltas ||
         (written.sampled_ids.size() >= kConvincingSamples && !std::isnan(written.sampled_ids.back()));
}

CpuProfile parse_cpu_profile(std::string_view bytes) {
  WrittenProfile written = read_written_profile(bytes);
  CpuProfile& profile = written.profile;
  absl::flat_hash_map<double, uint32_t> positions;
  for (const double id : written.node_ids) {
    const bool is_last = positions.size() + 1 == written.node_ids.size();
    if (std::isnan(id) && profile.is_cut && is_last) break;
    if (std::isnan(id) || !positions.try_emplace(id, positions.size()).second)
      refuse_cpu_profile("a node has no id of its own");
  }
  for (const auto& [node, other_id, other_is_callee] : written.links) {
    const auto other = positions.find(other_id);
    if (other == positions.end()) continue;
    const size_t caller = other_is_callee ? node : other->second;
    std::optional<size_t>& known = profile.nodes[other_is_callee ? other->second : node].caller;
    if (known && known != caller) refuse_cpu_profile("a node has two callers");
    known = caller;
  }
  check_for_cycles(profile.nodes);
  profile.samples.reserve(written.sampled_ids.size());
  for (const double id : written.sampled_ids) {
    const auto node = positions.find(id);
    profile.samples.push_back(node == positions.end() ? CpuProfile::kUnknownNode : node->second);
  }
  return std::move(profile);
}

}  // namespace corescope
