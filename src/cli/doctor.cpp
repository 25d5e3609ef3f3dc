#include <iostream>

#include "cli/run.h"
#include "profilers/batches/installed_tools.h"
#include "sweep/diagnosis.h"

namespace opbench::cli {
namespace {

struct DoctorFlags {
  client::WorkerOptions worker;
  bool self_test = false;
  report::Format format = report::Format::table;
};

Exit doctor(const DoctorFlags& flags) {
  auto findings = sweep::diagnose_worker(flags.worker, flags.self_test);
  for (auto& finding : sweep::diagnose_host()) findings.push_back(std::move(finding));
  for (auto& finding : profilers::diagnose_tools()) findings.push_back(std::move(finding));

  report::Table table{{{"name", "check"}, {"status", "status"}, {"detail", "detail"}}};
  for (const auto& [name, status, detail] : findings) table.rows.push_back({name, name_of(status), detail});
  report::write(std::cout, table, flags.format);
  return std::ranges::count(findings, protocol::Health::failed, &protocol::Finding::status) > 0 ? Exit::failed
                                                                                                : Exit::ok;
}

}  // namespace

void add_doctor(CLI::App& program) {
  auto& command =
      *program.add_subcommand("doctor", "Check libtorch, the devices, the profilers and this host's noise");
  const auto flags = std::make_shared<DoctorFlags>();
  command.add_flag("--self-test", flags->self_test, "Time work whose answer is known, on the device of -d");
  add_format_flag(command, flags->format);
  add_worker_flags(command, flags->worker);
  on_run(command, [flags] { return doctor(*flags); });
}

}  // namespace opbench::cli
