#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <iostream>
#include <memory>

#include "cli/run.h"
#include "cli/trace_flags.h"
#include "os/output.h"
#include "os/scratch_folder.h"
#include "report/run_table.h"
#include "trace/calls/replay_plan.h"
#include "trace/calls/replay_report.h"

namespace opbench::cli {
namespace {

struct ReplayFlags {
  std::string trace, step = "first", save_plan;
  bool profile_memory = false;
  std::size_t top = 15;
  trace::LoadOptions load;
  std::shared_ptr<RunFlags> run;
};

/// Adds the cost of each operator to the replay's row, and gathers the rows that this run does not time.
class ReplayProfile : public sweep::FollowUp {
 public:
  ReplayProfile(const protocol::ReplayPlan& plan, protocol::ProfileReplay request,
                std::vector<results::Row>& resumed)
      : FollowUp("replay", request.memory ? Json{{"memory", true}} : Json::object()),
        plan_(plan),
        request_(std::move(request)),
        resumed_(resumed) {}

  void kept(const results::Row& row) override { resumed_.push_back(row); }

  results::State take(client::Worker& worker, results::Row& row) override {
    if (row.status != results::Status::ok) return results::State::done;
    row.replay = trace::replay_findings(plan_, worker.ask(request_), request_.memory);
    if (row.follow_ups.contains(name)) resumed_.push_back(row);
    return results::State::done;
  }

 private:
  const protocol::ReplayPlan& plan_;
  protocol::ProfileReplay request_;
  std::vector<results::Row>& resumed_;
};

void refuse_for_replay(const ReplayFlags& flags) {
  const auto given = [&](const char* name) {
    const CLI::Option* option = flags.run->command->get_option_no_throw(name);
    return option != nullptr && option->count() > 0;
  };
  if (given("--backward"))
    throw InputError(
        "-b: a replay runs the backward operators that its trace recorded, and has no pass of its own for "
        "them");
  if (given("--check"))
    throw InputError(
        "--check: a replay's values are made up. Check the config of `opbench trace extract` instead");
  if (given("--emit-batch") && flags.save_plan.empty())
    throw InputError("--emit-batch: the batch needs the replay's plan. Add --save-plan FOLDER");
}

Exit run_replay(const ReplayFlags& flags) {
  refuse_for_replay(flags);
  const sweep::Options& run = flags.run->options;
  const trace::ExecutionTrace nodes = trace::load_execution_trace(flags.trace, flags.load);
  for (const std::string& input : {flags.trace, nodes.file}) os::protect_input(input);
  const trace::Step step = trace::choose_step(nodes, flags.step);
  const bool on_cpu =
      (run.devices.empty() ? run.worker.setup.device : run.devices.front()).starts_with("cpu");
  const protocol::ReplayPlan plan = trace::plan_replay(nodes, step, on_cpu);

  // The case's key follows from this name, so it is the same for the same step on every device and host.
  const std::string plan_name = fmt::format("plan-{:016x}.json", trace::fingerprint(nodes, step));
  const os::ScratchFolder scratch;
  const auto folder = std::filesystem::absolute(
      flags.save_plan.empty() ? scratch.path() : std::filesystem::path(flags.save_plan));
  std::filesystem::create_directories(folder);
  {
    os::Output config_file(folder / "replay.json",
                           {"a replay's config", fmt::format(R"({{"{}":)", protocol::replay_operator)});
    os::write_file(folder / plan_name, to_line(plan) + '\n');
    Json config;
    config[protocol::replay_operator]["config"][0]["input"][0]["args"][0] = plan_name;
    config_file.write(to_line(config) + '\n');
    config_file.commit();
  }
  os::protect_input(folder / "replay.json");

  std::vector<results::Row> rows;
  flags.run->follow_up_makers.insert(flags.run->follow_up_makers.begin(), [&](sweep::FollowUps& follow_ups) {
    follow_ups.push_back(std::make_unique<ReplayProfile>(
        plan, protocol::ProfileReplay{folder / plan_name, run.settings, flags.profile_memory}, rows));
  });
  const sweep::Outcome outcome = run_sweep(spec::Sweep({.files = {folder / "replay.json"}}), *flags.run);

  rows.insert(rows.end(), outcome.first_rows.begin(), outcome.first_rows.end());
  std::vector<double> samples;
  for (const results::Row& row : rows) {
    const std::vector<double>& more = row.measurement.forward.samples();
    samples.insert(samples.end(), more.begin(), more.end());
  }
  const auto profiled =
      std::ranges::find_if(rows, [](const results::Row& row) { return !row.replay.is_null(); });
  if (profiled != rows.end())
    trace::write_replay_report(std::cout, profiled->replay, samples, flags.top, flags.run->format);
  report::write_footnotes(std::cout, report::run_warnings(outcome.first_rows), flags.run->format);
  std::cout.flush();
  if (std::filesystem::exists(outcome.file)) spdlog::info("results are in {}", outcome.file.string());
  return exit_status(outcome);
}

}  // namespace

void add_replay(CLI::App& program) {
  auto flags = std::make_shared<ReplayFlags>();
  CLI::App& command =
      *program.add_subcommand("replay", "Run a step of an execution trace again, and time it");
  command.add_option("ET", flags->trace, "An execution trace, an archive or a folder")->required();
  add_step_flag(command, flags->step);
  command.add_flag("--profile-memory", flags->profile_memory,
                   "Report allocated and reserved memory for each operator");
  command.add_option("--top", flags->top, "How many of the costliest operators to show")
      ->check(at_least_one())
      ->capture_default_str();
  command.add_option("--save-plan", flags->save_plan,
                     "Keep the plan in this folder, with a config replay.json that runs it");
  add_load_flags(command, flags->load);
  flags->run = add_run_flags(command);
  // Page faults can be a fifth of a real step on a CPU.
  flags->run->options.worker.setup.malloc = protocol::Malloc::system;
  command.get_option("--malloc")
      ->description("Keep freed memory, or page outputs in as the model did [system]");
  on_run(command, [flags] { return run_replay(*flags); });
}

}  // namespace opbench::cli
