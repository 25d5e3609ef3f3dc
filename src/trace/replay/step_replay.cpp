#include "trace/replay/step_replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "os/output.h"
#include "report/cases/run_table.h"
#include "spec/case/device.h"
#include "trace/calls/coverage.h"
#include "trace/replay/plan.h"
#include "trace/replay/replay_report.h"

namespace opbench::trace {

class StepReplay::Profile : public sweep::FollowUp {
 public:
  explicit Profile(StepReplay& replay)
      : FollowUp("replay", {.memory = replay.request_.profile_memory ? std::optional(true) : std::nullopt}),
        replay_(replay) {}

  void kept(const results::Row& row) override { replay_.resumed_.push_back(row); }

  results::State take(client::Worker& worker, results::Row& row) override {
    if (row.status != results::Status::ok) return results::State::done;
    row.replay = replay_.replayed_step(worker.ask(
        protocol::ProfileReplay{replay_.plan_file_, replay_.settings_, replay_.request_.profile_memory}));
    if (row.follow_ups.contains(name)) replay_.resumed_.push_back(row);
    return results::State::done;
  }

 private:
  StepReplay& replay_;
};

StepReplay::StepReplay(ReplayRequest request, const sweep::Options& options)
    : request_(std::move(request)),
      settings_(options.settings),
      recording_(load_recording(request_.source)),
      step_(choose_step(recording_.nodes, request_.step)),
      folder_(std::filesystem::absolute(
          request_.save_plan.empty() ? scratch_.path() : std::filesystem::path(request_.save_plan))) {
  for (const std::string& input : {request_.source.path, request_.source.kineto_path, recording_.nodes.file})
    os::protect_input(input);
  const std::string& device = options.devices.empty() ? options.worker.setup.device : options.devices.front();
  plan_ = plan_replay(recording_.nodes, step_, spec::device_type(device) == "cpu");
  // The case's key follows from this name, so it is the same for the same step on every device and host.
  plan_file_ = folder_ / fmt::format("plan-{:016x}.json", fingerprint(recording_.nodes, step_));
  std::filesystem::create_directories(folder_);
  {
    os::Output file(config_file(),
                    {"a replay's config", fmt::format(R"({{"{}":)", protocol::replay_operator)});
    os::write_file(plan_file_, to_line(plan_) + '\n');
    Json config;
    config[protocol::replay_operator]["config"][0]["input"][0]["args"][0] = plan_file_.filename().string();
    file.write(to_line(config) + '\n');
    file.commit();
  }
  os::protect_input(config_file());
}

std::unique_ptr<sweep::FollowUp> StepReplay::follow_up() { return std::make_unique<Profile>(*this); }

results::ReplayedStep StepReplay::replayed_step(const std::vector<protocol::ReplayedCall>& calls) const {
  const std::vector<Node>& nodes = recording_.nodes.nodes;
  std::vector<CallFate> fates;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const auto node = static_cast<Index>(
        std::ranges::lower_bound(nodes, plan_.calls.at(i).node, {}, &Node::id) - nodes.begin());
    fates.push_back({node, calls[i].skip.empty() ? "" : cause_of_skip(recording_.nodes, node)});
  }
  return {sum_by_operator(plan_, calls, request_.profile_memory), account_for(recording_, step_, fates)};
}

void StepReplay::write_report(std::ostream& out, const sweep::Outcome& outcome, report::Format format) const {
  std::vector<results::Row> repeats = resumed_;
  repeats.insert(repeats.end(), outcome.first_rows.begin(), outcome.first_rows.end());
  write_replay_report(out, repeats, request_.top, format);
  report::write_footnotes(out, report::run_footnotes(outcome.first_rows, /*whole=*/false), format);
  out.flush();
}

}  // namespace opbench::trace
