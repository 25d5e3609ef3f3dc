#include <spdlog/spdlog.h>

#include <iostream>
#include <memory>

#include "cli/run.h"
#include "client/worker.h"
#include "protocol/catalog.h"
#include "spec/syntax/document.h"

namespace opbench::cli {
namespace {

struct OpsFlags {
  std::string pattern;
  bool make_template = false;
  client::WorkerOptions worker;
  report::Format format = report::Format::table;
};

Exit print_template(const OpsFlags& flags) {
  const auto made = client::Worker(flags.worker).ask(protocol::MakeTemplate{flags.pattern});
  std::cout << spec::config_text(made.config) << '\n';
  if (!made.problem.empty()) spdlog::warn("Edit this before it can run: {}", made.problem);
  return Exit::ok;
}

Exit print_operators(const OpsFlags& flags) {
  report::Table table{{{"name", "Operator", report::Unit::plain, report::Role::name},
                       {"overload", ""},
                       {"schema", "Schema"}}};
  for (const auto& entry : client::Worker(flags.worker).ask(protocol::ListOperators{flags.pattern})) {
    table.rows.push_back({entry.name, entry.overload, entry.schema});
  }
  report::write(std::cout, table, flags.format);
  return Exit::ok;
}

}  // namespace

void add_ops(CLI::App& program) {
  const auto flags = std::make_shared<OpsFlags>();
  CLI::App& command = *program.add_subcommand("ops", "List operators and their schemas");
  auto* pattern = command.add_option("PATTERN", flags->pattern,
                                     "Part of a name, a regular expression or a shell pattern");
  command
      .add_flag("--template", flags->make_template, "Print a config to start from, for the operator PATTERN")
      ->needs(pattern);
  add_repeated(command, "--load", flags->worker.setup.libraries,
               "A library or a Python file of operators. May be repeated")
      ->type_name("LIB.so|FILE.py");
  add_pytorch_flags(command, flags->worker);
  add_format_flag(command, flags->format);
  on_run(command,
         [flags] { return flags->make_template ? print_template(*flags) : print_operators(*flags); });
}

}  // namespace opbench::cli
