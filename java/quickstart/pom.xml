<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId>
  <artifactId>quickstart</artifactId>
  <version>1</version>

  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <maven.compiler.source>8</maven.compiler.source>
    <maven.compiler.target>8</maven.compiler.target>
    <!-- These two go together: see docs/migrating.md. -->
    <dl4j.version>1.0.0-M2.1</dl4j.version>
    <backend>nd4j-cuda-rs-platform</backend>
    <exec.mainClass>Train</exec.mainClass>
    <exec.cleanupDaemonThreads>false</exec.cleanupDaemonThreads>
  </properties>

  <dependencies>
    <dependency>
      <groupId>nd4jrs</groupId>
      <artifactId>${backend}</artifactId>
      <version>0.2.0</version>
    </dependency>
    <dependency>
      <groupId>org.deeplearning4j</groupId>
      <artifactId>deeplearning4j-nn</artifactId>
      <version>${dl4j.version}</version>
    </dependency>
  </dependencies>

  <profiles>
    <!-- -Drepository=URL takes nd4j-cuda-rs from a release's repository, instead of the local one. -->
    <profile>
      <id>from-a-release</id>
      <activation>
        <property>
          <name>repository</name>
        </property>
      </activation>
      <repositories>
        <repository>
          <id>nd4j-cuda-rs</id>
          <url>${repository}</url>
          <releases>
            <checksumPolicy>fail</checksumPolicy>
          </releases>
        </repository>
      </repositories>
    </profile>
  </profiles>

  <build>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
        <version>3.5.0</version>
      </plugin>
    </plugins>
  </build>
</project>
