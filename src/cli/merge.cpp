#include "results/merge.h"

#include "cli/run.h"
#include "sweep/case_files.h"

namespace opbench::cli {
namespace {

struct MergeFlags {
  std::vector<std::filesystem::path> inputs;
  std::filesystem::path output;
  bool force = false;
  spec::Sources sources;
};

Exit run_merge(const MergeFlags& flags) {
  for (const auto& input : flags.inputs) os::protect_input(input);
  std::optional<spec::Sweep> sweep;
  if (!flags.sources.files.empty()) sweep = read_sweep(flags.sources, results::device_of(flags.inputs));
  if (sweep && flags.force) sweep::protect_inputs(*sweep, {});
  results::Writer output(flags.output, flags.force ? os::Existing::replace : os::Existing::refuse);
  return results::merge(flags.inputs, sweep ? sweep->cases() : spec::Cursor(), output) ? Exit::ok
                                                                                       : Exit::failed;
}

}  // namespace

void add_merge(CLI::App& program) {
  auto& command = *program.add_subcommand("merge", "Join result files, such as the shards of a sweep");
  const auto flags = std::make_shared<MergeFlags>();
  command.add_option("FILE", flags->inputs, "Result files. Of a repeated case, the last file's row is kept")
      ->required();
  command.add_option("-o,--output", flags->output, "The file to write. Required")
      ->type_name("FILE")
      ->required();
  command.add_flag("--force", flags->force, "Replace the output if it exists");
  add_repeated(command, "-c,--config", flags->sources.files,
               "The sweep's config, to name the cases that are missing")
      ->type_name("FILE");
  for (const auto& [name, values] : {std::pair{"--axis", &flags->sources.axis_overrides},
                                     {"--variant", &flags->sources.variants},
                                     {"--set", &flags->sources.settings}})
    add_repeated(command, name, *values, "As the sweep was given it")->needs("--config");
  on_run(command, [flags] { return run_merge(*flags); });
}

}  // namespace opbench::cli
