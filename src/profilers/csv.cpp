#include "profilers/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>

#include "text/strings.h"

namespace opbench::profilers {
namespace {

bool ends_cell(std::string_view rest) {
  return rest.empty() || rest[0] == ',' || rest[0] == '\r' || rest[0] == '\n';
}

std::string take_cell(std::string_view& rest) {
  std::string cell;
  if (!rest.starts_with('"')) {
    cell = rest.substr(0, rest.find_first_of(",\r\n"));
    rest.remove_prefix(cell.size());
    return cell;
  }
  for (rest.remove_prefix(1); !rest.empty();) {
    const char c = rest[0];
    rest.remove_prefix(1);
    if (c == '"' && ends_cell(rest)) break;
    if (c == '"' && rest[0] == '"') rest.remove_prefix(1);
    cell += c;
  }
  return cell;
}

}  // namespace

Csv::Csv(std::string_view text) {
  while (!text.empty()) {
    Row row{take_cell(text)};
    while (text.starts_with(',')) {
      text.remove_prefix(1);
      row.push_back(take_cell(text));
    }
    text.remove_prefix(std::min(text.size(), text.find_first_not_of("\r\n")));
    if (row.size() == 1 && row[0].empty()) continue;
    row.resize(std::max(row.size(), header.size()));
    (header.empty() ? header : rows.emplace_back()) = std::move(row);
  }
}

Csv Csv::read(const std::filesystem::path& file) { return Csv(contents_of(file)); }

bool Csv::has(std::string_view column) const { return std::ranges::find(header, column) != header.end(); }

const std::string& Csv::text(const Row& row, std::string_view column) const {
  const auto found = std::ranges::find(header, column);
  if (found == header.end()) throw std::runtime_error(fmt::format("its table has no column \"{}\"", column));
  return row[found - header.begin()];
}

std::int64_t Csv::integer(const Row& row, std::string_view column) const {
  const std::string& cell = text(row, column);
  if (const auto value = text::to_number<std::int64_t>(cell)) return *value;
  throw std::runtime_error(
      fmt::format(R"(its column "{}" holds "{}", which is no whole number)", column, cell));
}

std::optional<double> real_in(std::string_view text) {
  const auto value = text::to_number<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::string contents_of(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file, std::ios::binary).rdbuf();
  return std::move(text).str();
}

std::vector<std::filesystem::path> files_ending(const std::filesystem::path& folder,
                                                std::string_view ending) {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.path().filename().string().ends_with(ending)) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

std::filesystem::path first_ending(const std::filesystem::path& folder,
                                   const std::vector<std::string>& endings) {
  for (const std::string& ending : endings) {
    if (const auto files = files_ending(folder, ending); !files.empty()) return files.front();
  }
  return {};
}

}  // namespace opbench::profilers
