# frozen_string_literal: true

# RubyGems runs this, and then `make` on the Makefile that it writes. CMake does the building.

require "etc"
require "rbconfig"
require "shellwords"

def program?(name) = ENV.fetch("PATH", "").split(File::PATH_SEPARATOR).any? { |it| File.executable?("#{it}/#{name}") }

missing = { "cmake" => program?("cmake"), "make" => program?("make"), "g++" => ENV.key?("CXX") || program?("c++"),
            "ruby-dev" => File.exist?("#{RbConfig::CONFIG['rubyhdrdir']}/ruby.h") }.reject { |_, found| found }
abort "Rushlight cannot be built yet. On Debian or Ubuntu: apt-get install #{missing.keys.join(' ')}" if missing.any?

root = File.expand_path("../..", __dir__)
build = File.join(root, "build-gem")
# CMake names the package of any library that is missing.
system("cmake", "-S", root, "-B", build, "--log-level=WARNING", "-DRUSHLIGHT_RUBY=ON", "-DRUSHLIGHT_CLI=OFF",
       "-DRuby_EXECUTABLE=#{RbConfig.ruby}") or abort "Rushlight cannot be built: see above."

# A compiler takes up to a gigabyte, and a container may see many more cores than it has memory for.
jobs = ENV.fetch("CMAKE_BUILD_PARALLEL_LEVEL") { [Etc.nprocessors, 4].min }

File.write("Makefile", <<~MAKE)
  sitearchdir = #{RbConfig::CONFIG['sitearchdir']}

  .PHONY: all install clean

  all:
  \tcmake --build #{build.shellescape} --target rushlight_ruby --parallel #{jobs.to_s.shellescape}

  install: all
  \tmkdir -p "$(DESTDIR)$(sitearchdir)"
  \tcp -R #{build.shellescape}/ruby/candle "$(DESTDIR)$(sitearchdir)"
  \trm -rf #{build.shellescape}

  clean:
MAKE
