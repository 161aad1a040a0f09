#include "driver/tune/search.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <sstream>

#include "ir/print/printer.h"
#include "ir/walk.h"
#include "runtime/hash.h"

namespace tir2cl::driver {
namespace {

using codegen::Knobs;

constexpr size_t kClimbs = 200;
constexpr size_t kStepsPerClimb = 60;
constexpr size_t kSeedsPerSpace = 40;
/// After this many measurements, only every third proposal is still a seed.
constexpr size_t kSeedsFirst = 16;
/// Estimates are rough, but what they put this far behind the best is not worth a build.
constexpr double kHopeless = 6;
/// Each variant gets this many candidates before they are compared, and afterwards fewer the slower it is.
constexpr size_t kFairTrial = 6;
constexpr size_t kPatience = 600;
constexpr double kGain = 0.985;

}  // namespace

KernelSearch::KernelSearch(std::vector<std::shared_ptr<const codegen::Space>> spaces, uint64_t seed)
    : spaces_(std::move(spaces)), random_(seed) {
  // The spaces take turns, and each later one gets fewer.
  std::multimap<size_t, Choice> turns{{0, Choice{}}};
  for (size_t space = 0; space < spaces_.size(); ++space) {
    size_t turn = 0;
    for (Choice& choice : promising(space)) turns.emplace(turn += 1 + 4 * space, std::move(choice));
  }
  for (auto turn = turns.rbegin(); turn != turns.rend(); ++turn) seeds_.push_back(turn->second);
}

/// Short climbs from random points, which end in different good places and not all in the one best.
std::vector<Choice> KernelSearch::promising(size_t space) {
  const codegen::Space& family = *spaces_[space];
  std::set<std::pair<double, Knobs>> tops;
  for (size_t climb = 0; climb < kClimbs; ++climb) {
    Knobs knobs = family.sizes();
    for (size_t& knob : knobs) knob = std::min(random_() % knob, random_() % knob);
    double estimate = family.estimate(knobs).value_or(HUGE_VAL);
    for (size_t step = 0; step < kStepsPerClimb; ++step) {
      Knobs next = vary(space, knobs);
      const double its = family.estimate(next).value_or(HUGE_VAL);
      if (its <= estimate) std::tie(estimate, knobs) = std::pair(its, std::move(next));
    }
    if (estimate < HUGE_VAL) tops.emplace(estimate, std::move(knobs));
  }
  lowest_estimates_.push_back(tops.empty() ? 0 : tops.begin()->first);
  std::vector<Choice> choices;
  for (auto top = tops.begin(); top != tops.end() && choices.size() < kSeedsPerSpace; ++top)
    choices.push_back({space, top->second});
  return choices;
}

Knobs KernelSearch::vary(size_t space, Knobs knobs) {
  const Knobs sizes = spaces_[space]->sizes();
  do {
    const size_t i = random_() % knobs.size();
    const size_t step = 1 + random_() % 2;
    const size_t nearby =
        random_() % 2 == 0 ? std::min(knobs[i] + step, sizes[i] - 1) : knobs[i] - std::min(knobs[i], step);
    knobs[i] = random_() % 5 == 0 ? random_() % sizes[i] : nearby;
  } while (random_() % 2 == 0);
  return knobs;
}

std::optional<Choice> KernelSearch::vary_a_fast_one() {
  constexpr int kAttempts = 500;
  std::geometric_distribution<size_t> rank(0.3);
  for (int attempt = 0; attempt < kAttempts && !measured_.empty(); ++attempt) {
    const Choice& parent =
        std::next(measured_.begin(), static_cast<ptrdiff_t>(rank(random_) % measured_.size()))->second;
    if (!parent.space) continue;
    const Choice child{parent.space, vary(*parent.space, parent.knobs)};
    const codegen::Space& family = *spaces_[*parent.space];
    const double limit = std::max(kHopeless * lowest_estimates_[*parent.space], *family.estimate(parent.knobs));
    if (family.estimate(child.knobs).value_or(HUGE_VAL) <= limit && proposed_.insert(child).second) return child;
  }
  return std::nullopt;
}

std::optional<Choice> KernelSearch::propose() {
  if (measured_.size() >= kSeedsFirst && proposed_.size() % 3 != 0) {
    if (auto child = vary_a_fast_one()) return child;
  }
  while (!seeds_.empty()) {
    const Choice seed = std::move(seeds_.back());
    seeds_.pop_back();
    if (proposed_.insert(seed).second) return seed;
  }
  return vary_a_fast_one();
}

void KernelSearch::record(const Choice& choice, double microseconds) {
  if (is_banned(choice)) return;
  proposed_.insert(choice);
  // One lucky measurement of a choice that comes back many times must not stand for it.
  const auto known = std::ranges::find_if(measured_, [&](const auto& entry) { return entry.second == choice; });
  if (known != measured_.end()) {
    microseconds = (microseconds + known->first) / 2;
    measured_.erase(known);
  }
  measured_.emplace(microseconds, choice);
}

void KernelSearch::ban(size_t count) {
  banned_ = count;
  std::erase_if(seeds_, [&](const Choice& choice) { return is_banned(choice); });
  std::erase_if(measured_, [&](const auto& entry) { return is_banned(entry.second); });
}

std::pair<double, Choice> KernelSearch::best() const {
  return measured_.empty() ? std::pair(HUGE_VAL, Choice{}) : std::pair<double, Choice>(*measured_.begin());
}

Search::Search(std::vector<codegen::Variant> variants, uint64_t seed)
    : variants_(std::move(variants)), states_(variants_.size()) {
  for (size_t i = 0; i < variants_.size(); ++i) {
    for (const auto& kernel : variants_[i].kernels) states_[i].kernels.emplace_back(kernel.spaces, seed++);
  }
}

double Search::best_time(size_t variant) const {
  double total = states_[variant].is_banned ? HUGE_VAL : 0;
  for (const KernelSearch& kernel : states_[variant].kernels) total += kernel.best().first;
  return total;
}

std::optional<size_t> Search::next_variant() const {
  std::optional<size_t> chosen;
  double lowest = HUGE_VAL;
  for (size_t i = 0; i < states_.size(); ++i) {
    const auto proposals = static_cast<double>(states_[i].proposals);
    // Before anything is measured, the first variant is the likeliest.
    const double lag = best_ < HUGE_VAL && best_time(i) < HUGE_VAL ? best_time(i) / best_ : i == 0 ? 1 : 1.3;
    const double cost = states_[i].proposals < kFairTrial ? proposals : proposals * std::pow(lag, 8);
    if (!states_[i].is_dry && (!chosen || cost < lowest)) std::tie(lowest, chosen) = std::pair(cost, i);
  }
  return chosen;
}

std::optional<Candidate> Search::propose() {
  while (const auto variant = since_gain_ < kPatience ? next_variant() : std::nullopt) {
    State& state = states_[*variant];
    Candidate candidate{*variant};
    state.is_dry = true;
    for (KernelSearch& kernel : state.kernels) {
      const auto choice = kernel.propose();
      state.is_dry &= !choice;
      candidate.choices.push_back(choice.value_or(kernel.best().second));
    }
    if (state.is_dry) continue;
    ++state.proposals;
    ++since_gain_;
    return candidate;
  }
  return std::nullopt;
}

void Search::record(const Candidate& candidate, const std::vector<double>& microseconds) {
  for (size_t i = 0; i < microseconds.size(); ++i)
    states_[candidate.variant].kernels[i].record(candidate.choices[i], microseconds[i]);
  measured_.emplace_back(candidate, microseconds);
  const double time = best_time(candidate.variant);
  if (time < best_ * kGain) since_gain_ = 0;
  best_ = std::min(best_, time);
}

std::vector<Candidate> Search::finalists(size_t count) const {
  std::multimap<double, Candidate> all;
  for (const auto& [candidate, times] : measured_) all.emplace(std::reduce(times.begin(), times.end()), candidate);
  for (size_t i = 0; i < states_.size(); ++i) {
    Candidate best{i};
    for (const KernelSearch& kernel : states_[i].kernels) best.choices.push_back(kernel.best().second);
    if (best_time(i) < HUGE_VAL) all.emplace(best_time(i), std::move(best));
  }
  std::vector<Candidate> chosen;
  for (auto entry = all.begin(); entry != all.end() && chosen.size() < count; ++entry) {
    if (std::ranges::count(chosen, entry->second) == 0) chosen.push_back(entry->second);
  }
  return chosen;
}

bool Search::is_guess(const Candidate& candidate, size_t kernel) const {
  const std::optional<size_t>& space = candidate.choices[kernel].space;
  return space && *space < variant(candidate).kernels[kernel].guessed;
}

void Search::ban(size_t variant, std::optional<size_t> kernel) {
  State& state = states_[variant];
  if (kernel) {
    state.kernels[*kernel].ban(variants_[variant].kernels[*kernel].guessed);
  } else {
    state.is_banned = state.is_dry = true;
  }
  std::erase_if(measured_, [&](const auto& entry) {
    return entry.first.variant == variant && (!kernel || is_guess(entry.first, *kernel));
  });
  best_ = HUGE_VAL;
  for (size_t i = 0; i < states_.size(); ++i) best_ = std::min(best_, best_time(i));
  since_gain_ = 0;
}

/// Stands for the kernels and the knobs that choices refer to.
std::string Search::identity() const {
  std::string text;
  for (const codegen::Variant& variant : variants_) {
    text += to_string(variant.function);
    for (const codegen::KernelSpaces& kernel : variant.kernels) {
      for (const auto& space : kernel.spaces) text += fmt::format("{};", fmt::join(space->sizes(), " "));
    }
  }
  return runtime::content_hash(text);
}

/// After the identity come the candidates: the variant, and for each kernel its time, its space (0 for none, and
/// otherwise counted from 1) and its knobs.
std::string Search::history() const {
  std::string text = identity();
  for (const auto& [candidate, times] : measured_) {
    text += fmt::format(" {}", candidate.variant);
    for (size_t i = 0; i < times.size(); ++i) {
      const Choice& choice = candidate.choices[i];
      text +=
          fmt::format(" {:.3f} {} {}", times[i], choice.space ? *choice.space + 1 : 0, fmt::join(choice.knobs, " "));
    }
  }
  return text;
}

void Search::replay(const std::string& history) {
  std::istringstream words(history);
  if (std::string first; !(words >> first) || first != identity()) return;
  for (Candidate candidate; words >> candidate.variant && candidate.variant < variants_.size(); candidate = {}) {
    std::vector<double> times;
    for (const codegen::KernelSpaces& kernel : variant(candidate).kernels) {
      size_t space = 0;
      if (!(words >> times.emplace_back() >> space) || space > kernel.spaces.size()) return;
      Choice& choice = candidate.choices.emplace_back();
      if (space == 0) continue;
      choice.space = space - 1;
      for (const size_t size : kernel.spaces[space - 1]->sizes()) {
        if (!(words >> choice.knobs.emplace_back()) || choice.knobs.back() >= size) return;
      }
      if (!kernel.spaces[space - 1]->estimate(choice.knobs)) return;
    }
    ++states_[candidate.variant].proposals;
    record(candidate, times);
  }
}

ir::Function Search::build(const Candidate& candidate) const {
  const codegen::Variant& variant = variants_[candidate.variant];
  size_t position = 0;
  return codegen::tidy(ir::map_kernels(variant.function, [&](ir::Kernel kernel, ir::Location) {
    const auto& spaces = variant.kernels[position].spaces;
    const Choice& choice = candidate.choices[position++];
    return choice.space ? spaces[*choice.space]->build(choice.knobs) : std::move(kernel);
  }));
}

ir::Diagnostics Search::caveats(const Candidate& candidate) const {
  ir::Diagnostics warnings;
  size_t position = 0;
  ir::map_kernels(variant(candidate).function, [&](ir::Kernel kernel, ir::Location location) {
    if (is_guess(candidate, position) && variant(candidate).kernels[position].drops_zero_terms) {
      warnings.push_back({ir::Diagnostic::Warning, location,
                          "the new schedule leaves out products with a constant zero, so a NaN or an infinity in their "
                          "other factor no longer spreads to the output",
                          "for finite inputs the formula is the same"});
    }
    ++position;
    return kernel;
  });
  return warnings;
}

ir::Diagnostics Search::explain(const Candidate& candidate, std::string_view subject) const {
  const codegen::Variant& variant = variants_[candidate.variant];
  ir::Diagnostics notes{
      {ir::Diagnostic::Note, variant.function.location, fmt::format("{} has this function {}", subject, variant.name)}};
  size_t position = 0;
  ir::map_kernels(variant.function, [&](ir::Kernel kernel, ir::Location location) {
    const auto& spaces = variant.kernels[position].spaces;
    const Choice& choice = candidate.choices[position++];
    if (choice.space) notes.push_back({ir::Diagnostic::Note, location, spaces[*choice.space]->describe(choice.knobs)});
    return kernel;
  });
  return notes;
}

}  // namespace tir2cl::driver
