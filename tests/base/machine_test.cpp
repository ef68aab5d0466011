#include "base/machine.h"

#include <gtest/gtest.h>

#include "support/temporary_folder.h"

namespace rushlight {
namespace {

TEST(CgroupLimits, TakesTheTightestOfAGroupAndItsParents) {
  const TemporaryFolder root;
  root.write("fs/cpu.max", "max 100000\n");
  root.write("fs/pod/cpu.max", "150000 100000\n");
  root.write("fs/pod/memory.max", "max\n");
  root.write("fs/pod/app/cpu.max", "800000 100000\n");
  root.write("fs/pod/app/memory.max", "1073741824\n");
  const CgroupLimits limits = read_cgroup_limits(root.write("cgroup", "0::/pod/app\n"), root.path() / "fs");
  EXPECT_EQ(limits.cores, 2);
  EXPECT_EQ(limits.memory, 1073741824);
}

TEST(CgroupLimits, ReadsVersionOneInsideAContainer) {
  const TemporaryFolder root;
  root.write("fs/cpu,cpuacct/cpu.cfs_quota_us", "300000\n");
  root.write("fs/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  const auto membership = root.write("cgroup", "5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc\n");
  EXPECT_EQ(read_cgroup_limits(membership, root.path() / "fs").cores, 3);

  root.write("fs/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(read_cgroup_limits(membership, root.path() / "fs").cores, std::nullopt);
}

}  // namespace
}  // namespace rushlight
