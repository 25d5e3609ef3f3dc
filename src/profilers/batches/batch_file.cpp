#include "profilers/batches/batch_file.h"

#include <spdlog/spdlog.h>

#include "os/interrupt.h"
#include "profilers/after_timing.h"
#include "profilers/profiles.h"
#include "text/plural.h"

namespace opbench::profilers {
namespace {

class BatchEmitter : public AfterTiming {
 public:
  explicit BatchEmitter(std::filesystem::path path) : AfterTiming("batch"), path_(std::move(path)) {}

 private:
  void get_ready(client::Worker&) override {
    if (run_options().destination.force) {
      output_.emplace(path_, os::Existing::replace);
    } else {
      output_.emplace(path_, os::FileMark{"a batch", R"({"kind":"hello")"});
    }
  }

  void run(client::Worker& worker, const std::vector<spec::Case>& cases) override {
    os::check_interrupt();
    std::vector<protocol::Profile> requests;
    requests.reserve(cases.size());
    for (const auto& c : cases) requests.push_back({calls_of(c, 5, 10)});
    write_batch(*output_, worker.options().setup, requests);
    spdlog::info("wrote a batch of {}. Run it under any tool: TOOL {} {}",
                 text::counted(cases.size(), "case"), text::shell_command(worker.options().command()),
                 text::shell_quote(path_.string()));
  }

  std::filesystem::path path_;
  std::optional<os::Output> output_;
};

}  // namespace

void write_batch(os::Output& output, protocol::WorkerSetup setup,
                 const std::vector<protocol::Profile>& requests) {
  for (std::string& library : setup.libraries) {
    if (std::filesystem::exists(library)) library = std::filesystem::absolute(library);
  }
  std::ostream& out = output.stream();
  out << protocol::request_line(protocol::Hello{setup}) << '\n';
  for (const auto& request : requests) out << protocol::request_line(request) << '\n';
  output.commit();
}

std::unique_ptr<sweep::FollowUp> emit_batch(const std::filesystem::path& file) {
  return std::make_unique<BatchEmitter>(file);
}

}  // namespace opbench::profilers
