PRESET ?= release
ENV := .env/main
BUILD := build/$(PRESET)
CMAKE := $(ENV)/bin/cmake

.PHONY: all
all: $(BUILD)/build.ninja
	$(CMAKE) --build $(BUILD)

$(BUILD)/build.ninja:
	$(CMAKE) --preset $(PRESET)
