// A libFuzzer target for operator logs. Any input must give a document or an InputError, that names the log.
#include "spec/syntax/operator_log.h"

#include <cstdint>
#include <cstdlib>
#include <string>

#include "text/error.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const auto document = opbench::spec::parse_operator_log(std::string(data, data + size), "log");
    if (document.root.empty()) std::abort();
  } catch (const opbench::InputError& error) {
    if (!std::string(error.what()).starts_with("log:")) std::abort();
  }
  return 0;
}
