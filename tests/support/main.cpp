#include <gmock/gmock.h>

#include <iostream>

namespace {

// Prints what scripts/run-tests sums up.
class Tally : public testing::EmptyTestEventListener {
 public:
  void OnTestEnd(const testing::TestInfo& test) override {
    const testing::TestResult& result = *test.result();
    for (int i = 0; i < result.total_part_count(); ++i) {
      if (const testing::TestPartResult& part = result.GetTestPartResult(i); part.skipped()) {
        std::cout << "Skipped " << test.test_suite_name() << '.' << test.name() << ": " << part.message() << '\n';
      }
    }
  }

  void OnTestProgramEnd(const testing::UnitTest& tests) override {
    std::cout << "Tally: " << tests.successful_test_count() << " passed, " << tests.failed_test_count() << " failed, "
              << tests.skipped_test_count() << " skipped\n";
  }
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  testing::UnitTest::GetInstance()->listeners().Append(new Tally);
  return RUN_ALL_TESTS();
}
