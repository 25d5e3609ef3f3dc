#include <spdlog/spdlog.h>

#include <algorithm>
#include <memory>

#include "cli/check_flags.h"
#include "cli/commands.h"
#include "cli/run.h"
#include "cli/table_flags.h"
#include "compare/live.h"
#include "os/interrupt.h"

namespace opbench::cli {
namespace {

/// What one side has on top of the flags that hold for both.
struct SideFlags {
  std::string worker;
  std::vector<std::string> environment, libraries;
  int threads = 0;

  client::WorkerOptions applied_to(client::WorkerOptions options) const {
    if (!worker.empty()) options.program = worker;
    if (threads > 0) options.setup.threads = threads;
    for (const std::string& entry : environment) {
      if (entry.starts_with("OMP_NUM_THREADS=") &&
          entry != fmt::format("OMP_NUM_THREADS={}", options.setup.threads)) {
        spdlog::warn("{} does not set PyTorch's threads in a worker. Use --threads or --b-threads", entry);
      }
      options.environment.push_back(entry);
    }
    for (const std::string& library : libraries) options.setup.libraries.push_back(library);
    return options;
  }
};

struct AbFlags {
  spec::Sources sources, b_sources;
  sweep::Selection selection;
  client::WorkerOptions worker;
  compare::Both<SideFlags> sides;
  compare::LiveOptions options{.settings = {.max_time = 3}};
  FindingsFlags output;
};

void add_side_flags(CLI::App& command, const std::string& side, SideFlags& flags) {
  const std::string prefix = "--" + text::lower(side), whose = "Side " + side + "'s ";
  command.add_option(prefix + "-worker", flags.worker, whose + "opbench-worker")->type_name("PATH");
  add_environment_flag(command, prefix + "-env", flags.environment, whose + "environment. May be repeated");
  add_repeated(command, prefix + "-load", flags.libraries, whose + "own library. May be repeated")
      ->type_name("LIB.so");
  command.add_option(prefix + "-threads", flags.threads, whose + "threads")
      ->type_name("N")
      ->check(CLI::Range(1, 4096).description(""));
}

/// Side B's cases are side A's, but for what its own flags replace.
spec::Sweep sweep_of_b(const AbFlags& flags, const spec::Sweep& a) {
  spec::Sources b = flags.b_sources;
  if (b.files.empty() && b.axis_overrides.empty()) return a;
  if (b.files.empty() && std::ranges::count(flags.sources.files, "-") > 0)
    throw InputError(
        "--b-axis reads the config again, which standard input does not allow. Put it in a file");
  if (b.files.empty())
    std::tie(b.files, b.inline_call) = std::tie(flags.sources.files, flags.sources.inline_call);
  for (const std::string& shared : flags.sources.axis_overrides) {
    const auto replaces = [name = shared.substr(0, shared.find('=') + 1)](const auto& own) {
      return own.starts_with(name);
    };
    if (std::ranges::none_of(flags.b_sources.axis_overrides, replaces)) b.axis_overrides.push_back(shared);
  }
  return read_sweep(b, flags.worker.setup.device);
}

Exit run_ab(const CLI::App& command, AbFlags flags) {
  check_settings(command, flags.options.settings, flags.worker.setup);
  if (flags.options.settings.iteration == 0)
    throw InputError("-i gives the samples in a turn, and must be 1 or more");
  std::vector<std::string> configs = flags.sources.files;
  configs.insert(configs.end(), flags.b_sources.files.begin(), flags.b_sources.files.end());
  check_findings_flags(flags.output, configs);
  const spec::Sweep a = read_sweep(flags.sources, flags.worker.setup.device);
  const auto pairs = compare::pair_cases(a, sweep_of_b(flags, a), flags.selection);
  flags.options.workers = {flags.sides[0].applied_to(flags.worker), flags.sides[1].applied_to(flags.worker)};

  os::catch_interrupts();
  const compare::Findings findings = compare::compare_live(pairs, flags.options);
  show_findings(findings, flags.output);
  if (findings.interrupted) return Exit::interrupted;
  const auto fails_in_a = [](const compare::Comparison& row) {
    return row.status == compare::Status::failed_a || row.status == compare::Status::failed_both;
  };
  const bool failed = fails_gate(findings, flags.output) || std::ranges::any_of(findings.rows, fails_in_a);
  return failed ? Exit::failed : Exit::ok;
}

}  // namespace

void add_ab(CLI::App& program) {
  const auto flags = std::make_shared<AbFlags>();
  CLI::App& command =
      *program.add_subcommand("ab", "Compare two builds, environments or configs, taking turns");
  add_source_flags(command, flags->sources);
  add_selection_flags(command, flags->selection);
  command.option_defaults()->group("Sides");
  add_side_flags(command, "A", flags->sides[0]);
  add_side_flags(command, "B", flags->sides[1]);
  add_repeated(command, "--b-config", flags->b_sources.files, "Side B's config. Cases are paired by position")
      ->type_name("FILE");
  add_repeated(command, "--b-axis", flags->b_sources.axis_overrides, "Side B's values of an axis")
      ->type_name("NAME=V1,V2");
  command.option_defaults()->group("Verdicts");
  add_percent_flag(command, "--threshold", flags->options.threshold, "The smallest change that matters");
  auto* check = command.add_flag("--check", flags->options.check, "Compare the two sides' outputs too");
  add_tolerance_flags(command, flags->options.tolerance);
  for (const char* name : {"--rtol", "--atol"}) command.get_option(name)->needs(check);
  add_findings_flags(command, flags->output);
  add_settings_flags(command, flags->options.settings);
  command.get_option("-w")->description("Warm-up samples on each allocation [a few]");
  command.get_option("-i")->description("Samples in each turn [about 0.1 ms of them]");
  command.get_option("--max-time")->description("What a case may take, starting workers included [3]");
  add_worker_flags(command, flags->worker);
  command.option_defaults()->group("OPTIONS");
  on_run(command, [flags, &command] { return run_ab(command, *flags); });
}

}  // namespace opbench::cli
