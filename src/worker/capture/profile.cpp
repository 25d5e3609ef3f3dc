#include "worker/capture/profile.h"

#include <ctime>
#include <fstream>

#include "worker/capture/calls.h"
#include "worker/capture/counters.h"
#include "worker/capture/ranges.h"

namespace opbench::capture {
namespace {

/// Opens a case's ranges, and notes when it did.
class RangeLogger : public timing::Observer {
 public:
  explicit RangeLogger(const protocol::Profile& request)
      : log_(request.log), ranges_(ranges_for(request.calls.subject)) {}

  void start_pass(const std::string& name) {
    range_ = {.name = name};
    if (log_ && log_->counters) counters_.emplace();
  }

  void save_pass() {
    if (!log_) return;
    if (counters_) range_.counters = counters_->read();
    if (!(std::ofstream(log_->file, std::ios::app) << to_line(range_) << '\n' << std::flush))
      throw std::runtime_error("cannot write " + log_->file);
  }

  void begin(timing::Phase phase, protocol::Pass pass) override {
    logging_ = log_ && phase == timing::Phase::measure;
    if (logging_) {
      range_.begins.emplace_back();
      range_.ends.emplace_back();
      if (counters_) counters_->resume();
      range_.begins.back() = now();
    }
    ranges_->begin(phase, pass);
  }

  void end() override {
    ranges_->end();
    if (!logging_) return;
    range_.ends.back() = now();
    if (counters_) counters_->pause();
  }

 private:
  std::int64_t now() const {
    timespec time{};
    clock_gettime(log_->boot_clock ? CLOCK_BOOTTIME : CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
  }

  const std::optional<protocol::RangeLog>& log_;
  std::unique_ptr<timing::Observer> ranges_;
  std::optional<PerfEvents> counters_;
  protocol::LoggedRange range_;
  bool logging_ = false;
};

}  // namespace

protocol::Profile::Reply profile(const protocol::Profile& request, worker::Session& session) {
  RangeLogger ranges(request);
  WatchedCase watched(request.calls, session, ranges);
  protocol::Profile::Reply counts;
  for (const auto pass : watched.passes()) {
    const std::string name = range_name(request.calls.subject, pass);
    ranges.start_pass(name);
    if (const auto count = watched.run(pass)) {
      counts[name] = count;
      ranges.save_pass();
    }
  }
  return counts;
}

}  // namespace opbench::capture
