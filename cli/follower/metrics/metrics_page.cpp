#include "cli/follower/metrics/metrics_page.h"

#include <unistd.h>

#include <ctime>

#include "cli/follower/metrics/metrics_text.h"
#include "formats/text/scanning.h"
#include "recorder/host/pid_namespace.h"

namespace corescope {
namespace {

std::optional<double> cpu_seconds_of(Pid pid) {
  clockid_t clock{};
  timespec time{};
  if (::clock_getcpuclockid(pid, &clock) != 0 || ::clock_gettime(clock, &time) != 0) return std::nullopt;
  return to_seconds(time.tv_sec * 1s + Nanos(time.tv_nsec));
}

std::optional<double> resident_bytes_of(Pid pid) {
  if (!proc_has_our_pids()) return std::nullopt;
  const std::string sizes = read_value(fmt::format("/proc/{}/statm", pid));
  std::string_view rest = sizes;
  take_word(rest);
  const auto pages = parse_number<double>(take_word(rest));
  return pages ? std::optional(*pages * static_cast<double>(::getpagesize())) : std::nullopt;
}

void write_own_processes(const FollowerState& state, MetricsText& out) {
  const auto add_both = [&](const auto& value_of) {
    for (const auto& [part, pid] : {std::pair{"recorder", state.recorder}, {"live", ::getpid()}}) {
      if (const std::optional<double> value = value_of(pid)) out.add(*value, {{"part", part}});
    }
  };
  out.gauge("build_info", "The version of corescope.").add(1, {{"version", CORESCOPE_VERSION}});
  out.counter("cpu_seconds", "The CPU time of the recorder, and of the workers of its follower.");
  add_both(cpu_seconds_of);
  out.add(to_seconds(Nanos(state.sealed_cpu_nanos)), {{"part", "seal"}});
  out.gauge("resident_memory_bytes", "The memory of the recorder and of the live worker.");
  add_both(resident_bytes_of);
  out.counter("worker_deaths", "Workers of the follower that have crashed or were killed.")
      .add(static_cast<double>(state.deaths));
}

HttpResponse plain_refusal(unsigned status, const std::string& reason) {
  return {status, reason + "\n", {{"Content-Type", "text/plain; charset=utf-8"}}};
}

}  // namespace

void MetricsPage::publish(std::string figures, std::optional<CorePeak> peak, bool has_grown) {
  const std::scoped_lock lock(mutex_);
  const MonoTime now = std::chrono::steady_clock::now();
  figures_ = std::move(figures);
  if (peak) peaks_.add(now, *peak);
  if (has_grown) grown_at_ = now;
}

std::string MetricsPage::text_for(const std::string& asker) {
  MetricsText out;
  write_own_processes(state_, out);
  if (hook_ != nullptr) {
    out.counter("hook_calls", "Notable incidents, by what became of their call of the hook.");
    const HookCounts counts = hook_->counts();
    for (size_t result = 0; result < counts.size(); ++result)
      out.add(static_cast<double>(counts[result]), {{"result", kHookResultNames[result]}});
  }
  const std::scoped_lock lock(mutex_);
  const MonoTime now = std::chrono::steady_clock::now();
  out.gauge("recording_silence_seconds", "The time since the recording was last seen to grow.")
      .add(to_seconds(now - grown_at_));
  if (const std::optional<CorePeak> peak = peaks_.ask(now, asker)) {
    out.gauge("busiest_core_peak_ratio", "The busiest second of any core since this client last asked.")
        .add(std::round(peak->share * 1000) / 1000);
    out.gauge("busiest_core", "The number of that core.").add(static_cast<double>(index_of(peak->cpu)));
  }
  return out.text() + figures_;
}

void MetricsPage::serve(HttpPort port) {
  HttpService service{.drops_oldest_client = true, .refusal = plain_refusal};
  service.refuse_head = [](const HttpHead& head) -> std::optional<HttpResponse> {
    if (head.target.substr(0, head.target.find('?')) != "/metrics")
      return plain_refusal(404, "the metrics are at /metrics");
    if (head.method == "GET") return std::nullopt;
    HttpResponse refusal = plain_refusal(405, "the metrics take only GET");
    refusal.fields["Allow"] = "GET";
    return refusal;
  };
  service.answer = [this](const HttpHead& head, std::string_view /*body*/, const std::stop_token& /*stop*/) {
    return HttpResponse{200,
                        text_for(fmt::format("{}\n{}\n{}", head.peer, head.target, head.field("user-agent"))),
                        {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}}};
  };
  serve_http(std::move(port), service);
}

}  // namespace corescope
