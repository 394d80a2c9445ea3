<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>nd4jrs</groupId>
    <artifactId>nd4j-cuda-rs-parent</artifactId>
    <version>${revision}</version>
  </parent>

  <artifactId>nd4j-cuda-rs-tests</artifactId>
  <description>Integration tests and the differential harness</description>

  <properties>
    <!-- Its list has only what the tests add to the benchmarks' jars. -->
    <classpath.include>test</classpath.include>
    <classpath.exclude>runtime</classpath.exclude>
    <checkout>${project.basedir}/../..</checkout>
    <classes>${checkout}/java/backend/target/classes</classes>
    <natives>${checkout}/target/natives/debug</natives>
    <emulator>${checkout}/target/emulator/debug</emulator>
    <!-- A regular expression that selects op cases, as for scripts/test. -->
    <only></only>
  </properties>

  <dependencies>
    <dependency>
      <groupId>nd4jrs</groupId>
      <artifactId>nd4j-cuda-rs-bench</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <version>${junit.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.junit.platform</groupId>
      <artifactId>junit-platform-launcher</artifactId>
      <version>1.11.4</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.ow2.asm</groupId>
      <artifactId>asm-tree</artifactId>
      <version>9.7.1</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.deeplearning4j</groupId>
      <artifactId>deeplearning4j-parallel-wrapper</artifactId>
      <version>${nd4j.version}</version>
      <scope>test</scope>
      <exclusions>
        <exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
  </dependencies>

  <!-- For "mvn test". scripts/test starts the same tests through TestMain, as the bundle does on hosts without Maven. -->
  <build>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
        <executions>
          <execution>
            <id>build-natives</id>
            <phase>process-test-classes</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <executable>${checkout}/scripts/build-natives</executable>
              <commandlineArgs>--debug</commandlineArgs>
              <skip>${skipTests}</skip>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <argLine>-XX:TieredStopAtLevel=1 -XX:+UseSerialGC</argLine>
          <excludedGroups>windows</excludedGroups>
          <failIfNoTests>true</failIfNoTests>
          <!-- Tests give child JVMs a changed copy of this classpath, so they must know our two entries in it. -->
          <useManifestOnlyJar>false</useManifestOnlyJar>
          <classpathDependencyExcludes>nd4jrs:nd4j-cuda-rs</classpathDependencyExcludes>
          <additionalClasspathElements>${classes},${natives}</additionalClasspathElements>
          <environmentVariables>
            <ND4J_RS_CACHE>0</ND4J_RS_CACHE>
            <LC_ALL>C.UTF-8</LC_ALL>
          </environmentVariables>
          <systemPropertyVariables>
            <org.bytedeco.javacpp.cachedir>${checkout}/target/javacpp</org.bytedeco.javacpp.cachedir>
            <nd4jrs.test.only>${only}</nd4jrs.test.only>
            <nd4jrs.test.product>${classes}${path.separator}${natives}</nd4jrs.test.product>
            <nd4jrs.test.library>
              ${natives}/org/bytedeco/cuda/${native.platform}-/libjnind4jcuda.so
            </nd4jrs.test.library>
            <nd4jrs.test.emulator>${emulator}</nd4jrs.test.emulator>
            <nd4jrs.test.records>${checkout}/target/oracle</nd4jrs.test.records>
            <nd4jrs.test.cpuBackend>${checkout}/java/oracle/target/classpath</nd4jrs.test.cpuBackend>
            <nd4jrs.test.cpuCache>${checkout}/.cache/javacpp</nd4jrs.test.cpuCache>
            <nd4jrs.test.versions>${checkout}/java/versions</nd4jrs.test.versions>
          </systemPropertyVariables>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>emulator</id>
      <activation>
        <file>
          <missing>/dev/nvidiactl</missing>
        </file>
      </activation>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-surefire-plugin</artifactId>
            <configuration>
              <environmentVariables>
                <ND4J_RS_DRIVER>${emulator}/libcuda_emulator.so</ND4J_RS_DRIVER>
                <ND4J_RS_CUDA_PATH>${emulator}</ND4J_RS_CUDA_PATH>
              </environmentVariables>
            </configuration>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
