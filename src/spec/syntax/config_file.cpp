#include "spec/syntax/config_file.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>

#include "spec/syntax/bounds.h"
#include "text/error.h"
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

}  // namespace opbench::spec
