#include "spec/syntax/config_file.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>

#include "spec/syntax/bounds.h"
#include "text/error.h"
#include "text/strings.h"
#include "text/suggest.h"

namespace opbench::spec {
namespace {

std::string nearest_file(const std::filesystem::path& path) {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry :
       std::filesystem::directory_iterator(path.has_parent_path() ? path.parent_path() : ".", ignored)) {
    names.push_back(entry.path().filename());
  }
  const auto advice = text::did_you_mean(path.filename().string(), names);
  return advice.empty() ? text::did_you_mean(path.filename().string() + ".json", names) : advice;
}

bool has_key(std::string_view text, const std::string& key) {
  const auto at = text.find('"' + key + '"');
  return at != std::string_view::npos && text::trim(text.substr(at + key.size() + 2)).starts_with(':');
}

}  // namespace

std::string read_config_file(const std::string& path) {
  const auto close = [](std::FILE* file) { return file == stdin ? 0 : std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(path == "-" ? stdin
                                                                     : std::fopen(path.c_str(), "rb"));
  std::string bytes;
  char block[1 << 16];
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0 &&
         bytes.size() <= max_file_bytes) {
    bytes.append(block, std::fread(block, 1, sizeof block, file.get()));
  }
  if (!file || std::ferror(file.get()) != 0) {
    const int error = errno;
    throw InputError(path + ": cannot read the config: " + std::strerror(error) + "." +
                     (error == ENOENT ? nearest_file(path) : ""));
  }
  return bytes;
}

void refuse_other_kinds(std::string_view text, const std::string& name) {
  const auto refuse = [&](const std::string& kind, const std::string& advice) {
    throw InputError(name + ": this is " + kind + ", not a config. " + advice);
  };
  const auto head = text.substr(0, 1 << 16);
  if (head.starts_with('\x1F') || head.starts_with("PK\x03\x04")) {
    refuse("a compressed file",
           "Unpack it; if it is a trace, `opbench trace extract` makes a config from it.");
  }
  if (has_key(head, "run_options") || (has_key(head, "op_name") && has_key(head, "metric"))) {
    refuse("a result file", "Read it with `opbench report`, or go on with it by `-c CONFIG --resume FILE`.");
  }
  if (has_key(head, "traceEvents") || has_key(head, "schemaVersion") || has_key(head, "ph")) {
    refuse("a Kineto trace", "Read it with `opbench trace summary`.");
  }
  if (has_key(head, "nodes")) {
    refuse("an execution trace", "Make a config from it with `opbench trace extract FILE -o CONFIG`.");
  }
  if (head.find('\0') != std::string_view::npos) refuse("a binary file", "A config is JSON text.");
}

}  // namespace opbench::spec
