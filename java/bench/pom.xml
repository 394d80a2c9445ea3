<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>nd4jrs</groupId>
    <artifactId>nd4j-cuda-rs-parent</artifactId>
    <version>${revision}</version>
  </parent>

  <artifactId>nd4j-cuda-rs-bench</artifactId>
  <description>The Java side of the benchmarks</description>

  <dependencies>
    <dependency>
      <groupId>nd4jrs</groupId>
      <artifactId>nd4j-cuda-rs-examples</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>
