#include "os/control_group.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <string>

#include "os/output.h"
#include "os/scratch_folder.h"

namespace opbench::os {
namespace {

class ControlGroup : public testing::Test {
 protected:
  const std::filesystem::path& host(const std::string& groups,
                                    const std::map<std::string, std::string>& files) {
    const auto write = [&](const std::string& name, const std::string& content) {
      create_directories((root_.path() / name).parent_path());
      write_file(root_.path() / name, content + '\n');
    };
    write("proc/self/cgroup", groups);
    for (const auto& [name, content] : files) write("sys/fs/cgroup/" + name, content);
    return root_.path();
  }

 private:
  ScratchFolder root_;
};

TEST_F(ControlGroup, Version2HasTheTightestLimitAboveIt) {
  const auto& root = host("0::/job/step", {{"job/cpu.max", "150000 100000"},
                                           {"job/step/cpu.max", "max 100000"},
                                           {"job/memory.max", "9000"},
                                           {"job/step/memory.max", "4000"}});
  EXPECT_EQ(cpu_quota(root), 1.5);
  EXPECT_EQ(memory_limit_bytes(root), 4000);
}

TEST_F(ControlGroup, Version1HasAFolderForEachController) {
  const auto& root =
      host("5:cpuset:/other\n4:cpu,cpuacct:/job\n3:memory:/job", {{"cpu/cpu.cfs_quota_us", "-1"},
                                                                  {"cpu/cpu.cfs_period_us", "100000"},
                                                                  {"cpu/job/cpu.cfs_quota_us", "100000"},
                                                                  {"cpu/job/cpu.cfs_period_us", "50000"},
                                                                  {"memory/memory.limit_in_bytes", "7000"}});
  EXPECT_EQ(cpu_quota(root), 2);
  EXPECT_EQ(memory_limit_bytes(root), 7000);
}

TEST_F(ControlGroup, NoLimitIsInfinite) {
  EXPECT_TRUE(std::isinf(cpu_quota(host("0::/", {{"cpu.max", "max 100000"}}))));
}

}  // namespace
}  // namespace opbench::os
