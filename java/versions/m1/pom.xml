<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>nd4jrs</groupId>
    <artifactId>nd4j-cuda-rs-versions</artifactId>
    <version>${revision}</version>
  </parent>

  <artifactId>nd4j-cuda-rs-versions-m1</artifactId>
  <packaging>pom</packaging>
  <description>1.0.0-M1, with the deeplearning4j-cuda that its users have</description>

  <properties>
    <nd4j.version>1.0.0-M1</nd4j.version>
    <cuda.version>11.2</cuda.version>
    <bindings.version>11.2-8.1-1.5.5</bindings.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.nd4j</groupId>
      <artifactId>nd4j-cuda-${cuda.version}-preset</artifactId>
      <version>${nd4j.cuda.version}</version>
      <exclusions>
        <exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.deeplearning4j</groupId>
      <artifactId>deeplearning4j-cuda-${cuda.version}</artifactId>
      <version>${nd4j.version}</version>
      <exclusions>
        <exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
