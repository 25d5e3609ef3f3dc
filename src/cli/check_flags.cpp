#include "cli/check_flags.h"

#include <cmath>

#include "cli/commands.h"
#include "cli/run.h"
#include "numerics/follow_ups.h"
#include "roofline/follow_up.h"

namespace opbench::cli {

void add_tolerance_flags(CLI::App& command, numerics::ToleranceFlags& flags) {
  const auto add = [&command](const std::string& name, std::optional<double>& bound,
                              const std::string& help) {
    const auto set = [name, &bound](double value) {
      if (!std::isfinite(value) || value < 0) throw CLI::ValidationError(name, "must be 0 or more");
      bound = value;
    };
    command.add_option_function<double>(name, set, help)->type_name("ERROR");
  };
  add("--rtol", flags.rtol, "The relative error to allow, in norm. By default it follows the dtype");
  add("--atol", flags.atol, "The absolute error to allow on top of that");
}

std::vector<std::string> command_to_repeat(const CLI::App& command) {
  std::vector<std::string> left_out{"--filter",        "--shard",        "--resume-id", "--stop_id",
                                    "--output",        "--force",        "--append",    "--resume",
                                    "--output-prefix", "--retry-failed", "--format",    "--html",
                                    "--dump",          "--roofline",     "--repeat",    "--bisect"};
  for (const CLI::Option* option : command.get_options()) {
    const std::string& group = option->get_group();
    if (group.ends_with("after the timing") || group.starts_with("Each profiler"))
      left_out.push_back(option->get_name());
  }
  return command_line(command, left_out);
}

FollowUpMaker add_check_flags(CLI::App& command) {
  const auto options = std::make_shared<numerics::TensorOptions>();
  command.add_flag("--check", options->check,
                   "Look for wrong outputs and gradients, against float64 on the CPU");
  add_tolerance_flags(command, options->checking.tolerance);
  const auto* dump =
      command.add_option("--dump", options->dump, "Store inputs, outputs and gradients in HDF5")
          ->type_name("FILE.h5f");
  const auto* roofline =
      command.add_flag("--roofline")->description("Measure the device's ceilings, and each case's share");
  return [=, &command](sweep::FollowUps& follow_ups) {
    if (!options->check && (options->checking.tolerance.rtol || options->checking.tolerance.atol)) {
      throw InputError("--rtol and --atol need --check");
    }
    if (dump->count() > 0 && options->dump.empty()) throw InputError("--dump needs a file's name");
    options->checking.command = command_to_repeat(command);
    numerics::add_follow_ups(*options, follow_ups);
    if (roofline->as<bool>()) follow_ups.push_back(roofline::follow_up());
  };
}

}  // namespace opbench::cli
