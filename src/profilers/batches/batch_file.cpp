#include "profilers/batches/batch_file.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <fstream>

#include "os/interrupt.h"
#include "profilers/after_timing.h"
#include "profilers/profiles.h"
#include "sweep/destination.h"

namespace opbench::profilers {
namespace {

class BatchEmitter : public AfterTiming {
 public:
  explicit BatchEmitter(std::filesystem::path path) : path_(std::move(path)) {}

 private:
  void prepare(client::Worker&) override {
    namespace fs = std::filesystem;
    const auto refuse = [&](const std::string& reason) {
      throw InputError("--emit-batch " + path_.string() + ": " + reason);
    };
    if (fs::weakly_canonical(path_) == fs::weakly_canonical(sweep::file_for(run_options().destination)))
      refuse("that is the result file");
    if (fs::is_directory(path_) ||
        access((fs::exists(path_) ? path_ : fs::absolute(path_).parent_path()).c_str(), W_OK) != 0)
      refuse("it cannot be written. Check that its folder exists");
    std::string first;
    if (fs::is_regular_file(path_) && std::getline(std::ifstream(path_), first) &&
        !first.starts_with(R"({"kind":"hello")") && !run_options().destination.force)
      refuse("the file exists and is no batch. Choose another name, or replace it with --force");
  }

  void run(client::Worker& worker, const std::vector<spec::Case>& cases) override {
    os::check_interrupt();
    std::vector<protocol::Profile> requests;
    requests.reserve(cases.size());
    for (const auto& c : cases) requests.push_back({calls_of(c, 5, 10)});
    write_batch(path_, worker.options().setup, requests);
    spdlog::info("wrote a batch of {} cases. Run it under any tool: TOOL {}", cases.size(),
                 text::shell_command({worker.options().resolved_program(), path_}));
  }

  std::filesystem::path path_;
};

}  // namespace

void write_batch(const std::filesystem::path& file, protocol::Setup setup,
                 const std::vector<protocol::Profile>& requests) {
  for (std::string& library : setup.libraries) {
    if (std::filesystem::exists(library)) library = std::filesystem::absolute(library);
  }
  std::ofstream out(file);
  out << protocol::request_line(protocol::Hello{setup}) << '\n';
  for (const auto& request : requests) out << protocol::request_line(request) << '\n';
  if (!out.flush()) throw std::runtime_error("cannot write " + file.string());
}

std::unique_ptr<sweep::FollowUp> emit_batch(const std::filesystem::path& file) {
  return std::make_unique<BatchEmitter>(file);
}

}  // namespace opbench::profilers
