// Gives each fuzzer its seeds, and a fixed series of mutations of them. No input may lead to a finding, and so many
// must be accepted that the test cannot pass by refusing them all. TIR2CL_FUZZ_RUNS sets the length of each series.

#include <gtest/gtest.h>

#include <cstdlib>
#include <random>
#include <set>

#include "support/file.h"
#include "tests/fuzz/fuzzing.h"
#include "tests/fuzz/mutate.h"

namespace tir2cl::fuzz {
namespace {

using Fuzzer = void (*)(std::string_view);
using Mutation = std::string (*)(std::string, std::string_view, uint32_t);

/// Changes one byte, puts in a run of the donor's bytes, or cuts off the end.
std::string mutate_bytes(std::string bytes, std::string_view donor, uint32_t seed) {
  std::mt19937 random(seed);
  if (bytes.empty()) return bytes;
  const size_t at = random() % bytes.size();
  const std::string_view piece = donor.substr(random() % donor.size(), 8);
  switch (random() % 8) {
    case 0: return bytes.substr(0, at);
    case 1: return bytes.replace(at, piece.size(), piece);
    case 2: return bytes.replace(at, 4, 4, '\xFF');
    case 3: return bytes.replace(at, 1, 1, '\0');
    default: return bytes.replace(at, 1, 1, static_cast<char>(bytes[at] ^ 1 << random() % 8));
  }
}

/// Fails the test at a finding.
bool is_accepted(Fuzzer fuzzer, const std::string& input) try {
  return accepts([&] { fuzzer(input); });
} catch (const std::exception& finding) {
  ADD_FAILURE() << finding.what() << ", for this input:\n" << input;
  return false;
}

/// The share of the mutants that the fuzzer accepts. Each is made from a seed in `folder`, or from an accepted mutant.
double share_accepted(Fuzzer fuzzer, const std::string& folder, Mutation mutate, int runs) {
  if (const char* wanted = std::getenv("TIR2CL_FUZZ_RUNS")) runs = std::stoi(wanted);
  std::vector<std::string> inputs;
  for (const auto& path : std::set<std::filesystem::path>(std::filesystem::directory_iterator("tests/" + folder), {})) {
    if (path.extension() == ".expected") continue;
    inputs.push_back(read_file(path));
    is_accepted(fuzzer, inputs.back());
  }
  const size_t seeds = inputs.size();
  std::mt19937 random(1);
  for (int run = 0; run < runs && !::testing::Test::HasFailure(); ++run) {
    const std::string& donor = inputs[random() % seeds];
    const std::string& parent = inputs[random() % (run % 2 == 0 ? seeds : inputs.size())];
    std::string mutant = mutate(parent, donor, random());
    if (is_accepted(fuzzer, mutant)) inputs.push_back(std::move(mutant));
  }
  const double share = static_cast<double>(inputs.size() - seeds) / runs;
  ::testing::Test::RecordProperty("accepted", std::to_string(share));
  return share;
}

TEST(Mutants, OfFunctions) { EXPECT_GT(share_accepted(compiler, "golden/passes", mutate_text, 2000), 0.4); }
TEST(Mutants, KeepTheirMeaning) { EXPECT_GT(share_accepted(meaning, "fuzz/seeds/meaning", mutate_text, 600), 0.2); }
TEST(Mutants, OfModels) { EXPECT_GT(share_accepted(relax, "fuzz/seeds/relax", mutate_text, 1000), 0.2); }
TEST(Mutants, OfPlans) { EXPECT_GT(share_accepted(plan, "fuzz/seeds/plan", mutate_text, 1000), 0.2); }
TEST(Mutants, OfProfiles) { EXPECT_GT(share_accepted(profile, "fuzz/seeds/profile", mutate_text, 100), 0.2); }
TEST(Mutants, OfWeights) { EXPECT_GT(share_accepted(weights, "fuzz/seeds/weights", mutate_bytes, 5000), 0.2); }
TEST(Mutants, OfOtherFiles) { EXPECT_GT(share_accepted(formats, "fuzz/seeds/formats", mutate_bytes, 1000), 0.2); }
TEST(Mutants, OfMessages) { EXPECT_GT(share_accepted(protocol, "fuzz/seeds/protocol", mutate_bytes, 300), 0.2); }
TEST(Mutants, OfRecords) { EXPECT_GT(share_accepted(records, "fuzz/seeds/records", mutate_bytes, 300), 0.1); }
TEST(Mutants, PrintAsValidText) { EXPECT_GT(share_accepted(tir, "fuzz/seeds/tir", mutate_text, 300), 0.2); }

}  // namespace
}  // namespace tir2cl::fuzz
