#include <chrono>
#include <set>

#include "runtime/opencl/binary_cache.h"
#include "support/file.h"
#include "tests/runtime/helpers.h"

namespace tir2cl::runtime {
namespace {

namespace fs = std::filesystem;

TEST(BinaryCache, KeyCoversSourceOptionsDeviceAndDriver) {
  const DeviceInfo device{.name = "gpu", .driver = "1"};
  const std::set<std::string> keys{BinaryCache::key(device, "ab", ""), BinaryCache::key(device, "a", "b"),
                                   BinaryCache::key(device, "a", ""),
                                   BinaryCache::key({.name = "cpu", .driver = "1"}, "ab", ""),
                                   BinaryCache::key({.name = "gpu", .driver = "2"}, "ab", "")};
  EXPECT_EQ(keys.size(), 5);
  EXPECT_EQ(BinaryCache::key(device, "#include \"edited.h\"\n", ""), "");
}

TEST(BinaryCache, ADamagedEntryIsAMiss) {
  const TemporaryDirectory directory;
  const BinaryCache cache(directory.path(), 1000);
  cache.store("key", "binary");
  ASSERT_EQ(cache.load("key"), "binary");
  const std::string entry = read_file(fs::directory_iterator(directory.path())->path());
  EXPECT_FALSE(parse_cache_entry(entry, "another key"));
  for (size_t at = 0; at < entry.size(); ++at) {
    std::string changed = entry;
    changed[at] ^= 1;
    EXPECT_FALSE(parse_cache_entry(changed, "key"));
    EXPECT_FALSE(parse_cache_entry(entry.substr(0, at), "key"));
  }
}

TEST(BinaryCache, EvictsWhatWasUsedLongestAgoAndNothingForeign) {
  const TemporaryDirectory directory;
  const BinaryCache cache(directory.path(), 2500);
  const std::string binary(1000, 'x');
  replace_files({{directory.path() / "notes", std::string(5000, 'x')}});
  cache.store("used", binary);
  cache.store("unused", binary);
  for (const auto& entry : fs::directory_iterator(directory.path())) {
    fs::last_write_time(entry, entry.last_write_time() - std::chrono::hours(2));
  }
  ASSERT_TRUE(cache.load("used"));
  cache.store("new", binary);
  EXPECT_TRUE(cache.load("used") && cache.load("new"));
  EXPECT_FALSE(cache.load("unused"));
  EXPECT_TRUE(fs::exists(directory.path() / "notes"));
}

TEST(BinaryCache, AnUnusableDirectoryIsAMiss) {
  const BinaryCache cache("/dev/null/cache", 1000);
  cache.store("key", "binary");
  EXPECT_FALSE(cache.load("key"));
}

}  // namespace
}  // namespace tir2cl::runtime
