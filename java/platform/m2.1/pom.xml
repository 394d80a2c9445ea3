<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>nd4jrs</groupId>
    <artifactId>nd4j-cuda-rs-platform-parent</artifactId>
    <version>${revision}</version>
  </parent>

  <artifactId>nd4j-cuda-rs-platform</artifactId>
  <name>${project.artifactId}</name>
  <description>The one dependency of a program on ND4J 1.0.0-M2.1</description>

  <dependencies>
    <dependency>
      <groupId>nd4jrs</groupId>
      <artifactId>nd4j-cuda-rs</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>
